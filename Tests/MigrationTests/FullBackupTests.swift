import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct FullBackupTests {
    private func fill(_ sandbox: Sandbox) async throws -> (backup: String, passphrase: String) {
        try await sandbox.keyberth("secret", "set", "pin", "--protection", "whenUnlocked", input: "4711")
        try await sandbox.keyberth("login", "ada", input: #"{"access_token": "access-1"}"#)
        try await sandbox.keyberth("file", "put", "photo", input: "pixels")
        return ("\(sandbox.home.path)/backup.kbx", try sandbox.write("open sesame\n", to: "export.txt"))
    }

    @Test func anExportThatLeavesEverythingOutSaysSoAndNamesTheFlag() async throws {
        let running = try await Backend.vault.start()
        let (backup, passphrase) = try await fill(running.sandbox)
        let outcome = try await running.sandbox.keyberth("export", backup, "--passphrase-file", passphrase)
        #expect(outcome.status == 0)
        for words in ["secrets: 0, keys of protected files: 1", "NO SECRET AND NO SESSION", "--include-device-only"] {
            #expect(outcome.errors.contains(words), "\(outcome.errors)")
        }
        // Release 1.0.0 can import it.
        #expect(try Data(contentsOf: URL(fileURLWithPath: backup))[8] == 1)
    }

    @Test func anExportOfAnEmptyStoreLeavesAFullBackup() async throws {
        let sandbox = try Sandbox()
        let (backup, passphrase) = try await fill(sandbox)
        try await sandbox.keyberth("export", backup, "--include-device-only", "--passphrase-file", passphrase)
        try await sandbox.keyberth("erase", "--yes")
        let full = ["export", "--include-device-only", "--passphrase-file", passphrase]
        #expect(try await sandbox.keyberth("export", backup, "--passphrase-file", passphrase).status == 1)
        #expect(try await sandbox.start(full + [backup]).wait().status == 1)
        try await sandbox.keyberth("logout", "bob")
        #expect(try await sandbox.start(full + [backup]).wait().status == 1)
        for _ in 0..<2 { #expect(try await sandbox.start(full + ["\(backup).empty"]).wait().status == 0) }
        try await sandbox.keyberth("import", backup, "--passphrase-file", passphrase)
        #expect(try await sandbox.keyberth("secret", "get", "pin").output == "4711")
    }

    @Test(arguments: [Backend.vault, .keyring, .postgres]) func theFlagRestoresEverything(in backend: Backend)
        async throws
    {
        let (old, new) = (try await Backend.vault.start(), try await backend.start())
        let (backup, passphrase) = try await fill(old.sandbox)
        let exported = try await old.sandbox.keyberth(
            "--json", "export", backup, "--include-device-only", "--passphrase-file", passphrase)
        #expect(
            exported.output == #"{"sessions":1,"items":3,"secrets":1,"fileKeys":1,"deviceOnly":0,"skipped":[]}"# + "\n")
        #expect(try await old.sandbox.keyberth("export", backup, "--passphrase-file", passphrase).status == 1)
        let imported = try await new.sandbox.keyberth("--json", "import", backup, "--passphrase-file", passphrase)
        #expect(
            imported.output == #"{"sessions":1,"items":3,"secrets":1,"fileKeys":1,"unchanged":0,"skipped":[]}"# + "\n")
        #expect(try await new.sandbox.keyberth("token", "ada").output == "access-1\n")
        let stored = try #require(try await new.open().secrets.read(item("pin")).get())
        #expect(stored.value == Secret("4711") && stored.details.protection == .whenUnlocked)
        #expect(stored.details.thisDeviceOnly == (backend != .postgres))
        try FileManager.default.copyItem(
            atPath: "\(old.sandbox.dataFolder)/files", toPath: "\(new.sandbox.dataFolder)/files")
        #expect(try await new.sandbox.keyberth("file", "get", "photo").output == "pixels")

        // What is restored to a device is left out of the next plain export again.
        let again = try await new.sandbox.keyberth("--json", "export", backup + "2", "--passphrase-file", passphrase)
        #expect(again.output.contains(#""deviceOnly":\#(backend == .postgres ? 0 : 2)"#))

        try await old.sandbox.keyberth("logout", "ada")
        try await old.sandbox.keyberth("import", backup, "--passphrase-file", passphrase)
        #expect(try await old.sandbox.keyberth("token", "ada").status == 3)
    }

    @Test func aStoreThatIsEmptyAfterItsSignOutReplacesItsBackup() async throws {
        let sandbox = try Sandbox()
        let export = [
            "export", "\(sandbox.home.path)/backup.kbx", "--include-device-only", "--passphrase-file",
            try sandbox.write("open sesame", to: "export.txt"),
        ]
        try await sandbox.keyberth("login", "ada", input: #"{"access_token": "access-1"}"#)
        #expect(try await sandbox.start(export).wait().status == 0)
        try await sandbox.keyberth("logout", "ada")
        #expect(try await sandbox.start(export).wait().status == 0)
    }

    @Test func whatIsLeftOutDoesNotMakeAnEmptyExportWorthABackup() async throws {
        let sandbox = try Sandbox()
        let words = [
            "\(sandbox.home.path)/backup.kbx", "--passphrase-file", try sandbox.write("open sesame", to: "phrase"),
        ]
        try await sandbox.keyberth("secret", "set", "pin", "--portable", input: "4711")
        #expect(try await sandbox.start(["export"] + words).wait().status == 0)
        try await sandbox.keyberth("erase", "--yes")
        try await sandbox.keyberth("login", "ada", input: #"{"access_token": "access-1"}"#)
        #expect(try await sandbox.start(["export"] + words).wait().errors.contains("would be empty"))
        #expect(try await sandbox.start(["import"] + words).wait().status == 0)
        #expect(try await sandbox.keyberth("secret", "get", "pin").output == "4711")
    }

    @Test func aSessionThatHasBecomeDeviceOnlyKeepsItsBackup() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("postgres"), try await home.file("vault"))
        let export = [
            "export", "\(home.sandbox.home.path)/backup.kbx", "--passphrase-file",
            try home.sandbox.write("open sesame", to: "phrase"),
        ]
        try await home.open(source).sessions.save(session("ada"), for: ada)
        #expect(try await home.sandbox.start(["--config", source] + export).wait().status == 0)
        try await home.migrate(source, to: target)
        #expect(try await home.sandbox.start(["--config", target] + export).wait().errors.contains("would be empty"))
    }
}
