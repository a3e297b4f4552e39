import Keyberth
import KeyberthBackup
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct ImportOverDamageTests {
    @Test func aMendedItemKeepsTheClassItHasNow() async throws {
        let sandbox = try Sandbox()
        let (file, passphrase) = ("\(sandbox.home.path)/backup", Secret("open sesame"))
        let stores = try await sandbox.open()
        try await stores.secrets.save(Secret("old"), for: item("pin"), options: SecretOptions(thisDeviceOnly: false))
        _ = try await stores.exportBackup(to: file, passphrase: passphrase)
        try await stores.secrets.save(
            Secret("new"), for: item("pin"), options: SecretOptions(protection: .whenUnlocked))
        let script = """
            import sqlite3, sys
            with sqlite3.connect(sys.argv[1]) as vault: vault.execute("UPDATE records SET value = zeroblob(80)")
            """
        try await ChildProcess.run(["python3", "-c", script, "\(sandbox.dataFolder)/vault.sqlite"], environment: [:])
        let reopened = try await sandbox.open()
        #expect(try await reopened.importBackup(from: file, passphrase: passphrase).items == 1)
        let mended = try await reopened.secrets.read(item("pin")).get()
        #expect(mended?.value == Secret("old") && mended?.details.protection == .whenUnlocked)
    }

    @Test func aDamagedSignOutIsLostByNeitherMigrationNorPruning() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault", with: portable), try await home.file("postgres"))
        let (file, passphrase) = ("\(home.sandbox.home.path)/backup", Secret("open sesame"))
        let first = try await home.open(source)
        try await first.sessions.save(session("ada"), for: ada)
        try await first.exportBackup(to: file, passphrase: passphrase)
        try await first.sessions.remove(ada)
        let script = """
            import sqlite3, sys
            with sqlite3.connect(sys.argv[1]) as vault:
                vault.execute("UPDATE records SET details = zeroblob(80) WHERE kind = 3")
            """
        try await ChildProcess.run(
            ["python3", "-c", script, "\(home.sandbox.dataFolder)/vault.sqlite"], environment: [:])
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)

        try await home.open(source).sessions.remove(ada)
        try await home.migrate(source, to: target)
        let moved = try await home.open(target)
        var options = SessionManager.Options()
        options.retention = .zero
        try await SessionManager(stores: moved, options: options).prune()
        #expect(try await moved.importBackup(from: file, passphrase: passphrase).sessions == 0)
        #expect(try await moved.sessions.read(ada) == .missing)
    }
}
