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
}
