import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

private let reply = #"{"access_token": "a-1", "refresh_token": "r-1"}"#

/// Ways in which a session could be lost or brought back between two features.
@Suite struct LossTests {
    func corrupt(_ sandbox: Sandbox, kind: Int) async throws {
        let script =
            "import sqlite3,sys; c=sqlite3.connect(sys.argv[1]); c.execute('UPDATE records SET details=zeroblob(80) WHERE kind=\(kind)'); c.commit()"
        let outcome = try await ChildProcess.run(
            ["/usr/bin/python3", "-c", script, "\(sandbox.dataFolder)/vault.sqlite"], environment: [:])
        try #require(outcome.status == 0, "\(outcome.errors)")
    }

    @Test func aVaultThatIsGoneIsNotASignOut() async throws {
        let sandbox = try Sandbox()
        try await sandbox.keyberth("login", "ada", input: reply)
        try Folder.move("\(sandbox.dataFolder)/vault.sqlite", to: "\(sandbox.home.path)/away")
        for outcome in [
            try await sandbox.keyberth("token", "ada"), try await sandbox.keyberth("login", "bob", input: reply),
        ] {
            #expect(outcome.status == 6 && outcome.errors.contains("is gone"))
        }
        try Folder.move("\(sandbox.home.path)/away", to: "\(sandbox.dataFolder)/vault.sqlite")
        #expect(try await sandbox.keyberth("token", "ada").output == "a-1\n")
    }

    @Test func closingADeletedVaultMakesNoFolder() async throws {
        let sandbox = try Sandbox()
        do {
            let stores = try await sandbox.open()
            try await stores.sessions.save(AuthSession(accessToken: Secret("a-1")), for: AccountID("ada"))
            try Folder.remove(sandbox.dataFolder)
            withExtendedLifetime(stores) {}
        }
        #expect(try FileStatus.of(sandbox.dataFolder) == nil)
    }

    @Test func theKeySourceChangesInPlaceAndTheOldKeyOpensNothing() async throws {
        let sandbox = try Sandbox()
        let keyring = try await PrivateKeyring(home: sandbox.home)
        sandbox.setEnvironment(keyring.environment)
        let passphrase = try sandbox.write("open sesame", to: "passphrase")
        try await sandbox.keyberth("login", "ada", input: reply)
        try await sandbox.keyberth("file", "put", "photo", input: "pixels")
        var old = try sandbox.write("{}", to: "first.json")
        for key in ["passphrase", "secret-service", "file"] {
            let new = try sandbox.write(#"{"sessions": {"key": "\#(key)"}}"#, to: "\(key).json")
            for _ in 1...2 {
                let outcome = try await sandbox.keyberth(
                    "--config", old, "migrate", "--to", new, "--passphrase-file", passphrase)
                try #require(outcome.status == 0, "\(key): \(outcome.errors)")
            }
            #expect(try await sandbox.keyberth("--config", new, "token", "ada").output == "a-1\n")
            #expect(try await sandbox.keyberth("--config", new, "file", "get", "photo").output == "pixels")
            #expect([2, 6].contains(try await sandbox.keyberth("--config", old, "token", "ada").status), "\(key)")
            old = new
        }
        withExtendedLifetime(keyring) {}
    }

    @Test func erasingOneVaultLeavesAnothersKeyInTheKeyring() async throws {
        let (real, trial) = (try Sandbox(), try Sandbox())
        let keyring = try await PrivateKeyring(home: real.home)
        for sandbox in [real, trial] {
            sandbox.setEnvironment(keyring.environment)
            try sandbox.configure(sessions: #"{"key": "secret-service"}"#)
            try await sandbox.keyberth("login", "ada", input: reply)
        }
        #expect(try await trial.keyberth("erase", "--yes").status == 0)
        #expect(try await real.keyberth("token", "ada").output == "a-1\n")
        withExtendedLifetime(keyring) {}
    }

    @Test func aSwitchSucceedsWhileTheSnapshotsAreLocked() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure(snapshots: #"{"backend": "vault", "protection": "whenUnlocked"}"#)
        try await sandbox.keyberth("login", "ada", input: reply)
        try await sandbox.keyberth("snapshot", "publish", "today", "--account", "ada", input: #""ada's walk""#)
        try await sandbox.keyberth("lock")
        #expect(try await sandbox.keyberth("login", "bob", "--replacing", "ada", input: reply).status == 0)
        try await sandbox.keyberth("unlock")
        #expect(try await sandbox.keyberth("token", "bob").status == 0)
        #expect(try await sandbox.keyberth("snapshot", "get", "today").output.contains(#""state":"signedOut""#))
    }

    @Test func theMarkOfAnExportedSessionSurvivesAnotherBackendAndARekey() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure(sessions: #"{"thisDeviceOnly": false}"#)
        let (passphrase, file) = (try sandbox.write("open sesame", to: "passphrase"), "\(sandbox.home.path)/backup")
        try await sandbox.keyberth("login", "ada", input: reply)
        try await sandbox.keyberth("export", file, "--passphrase-file", passphrase)
        try await sandbox.keyberth("logout", "ada")
        let other = try sandbox.write(#"{"sessions": {"backend": "secret-service"}}"#, to: "other.json")
        #expect(try await sandbox.keyberth("--config", other, "status").errors.contains("must not be forgotten"))
        try await corrupt(sandbox, kind: 3)
        #expect(try await sandbox.keyberth("rekey").status == 6)
        try await sandbox.keyberth("import", file, "--passphrase-file", passphrase)
        #expect(try await sandbox.keyberth("token", "ada").output == "")
    }

    @Test func anExportReportsRecordsThatHaveLostTheirNames() async throws {
        let sandbox = try Sandbox()
        try await sandbox.keyberth("secret", "set", "key", "--portable", input: "value")
        try await corrupt(sandbox, kind: 256)
        let passphrase = try sandbox.write("open sesame", to: "passphrase")
        let outcome = try await sandbox.keyberth(
            "export", "\(sandbox.home.path)/backup", "--passphrase-file", passphrase)
        #expect(outcome.errors.contains("no readable name (1)"))
    }

    @Test func aReplicaWithTheWrongKeyCannotErase() async throws {
        let running = try await Backend.postgres.start()
        try await running.sandbox.keyberth("login", "ada", input: reply)
        let key = try String(contentsOfFile: "\(running.sandbox.home.path)/shared.key", encoding: .utf8)
        try running.sandbox.write(String(repeating: "ab", count: 32), to: "shared.key")
        #expect(try await running.sandbox.keyberth("erase", "--yes").status == 6)
        try running.sandbox.write(key, to: "shared.key")
        #expect(try await running.sandbox.keyberth("token", "ada").output == "a-1\n")
    }

    @Test func aRemovalWipesTheRowsThatTheFirstReleaseKeptBehindTheCounters() async throws {
        let sandbox = try Sandbox()
        try await sandbox.keyberth("secret", "set", "key", input: "one")
        let counters = try OpenFile.updating("\(sandbox.dataFolder)/vault.changes")
        try counters.write(words: Array(repeating: 7, count: 16_384), from: 16_384)
        try await sandbox.keyberth("secret", "delete", "key")
        #expect(try counters.words(from: 16_384, count: 20_000) == Array(repeating: 0, count: 16_384))
    }
}
