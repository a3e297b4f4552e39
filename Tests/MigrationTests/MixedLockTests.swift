import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// Sessions and snapshots in two stores, of which only one has a passphrase.
@Suite struct MixedLockTests {
    @Test(arguments: [Backend.passphrase, "wrong"]) func onePassphraseLiftsNoOtherLock(_ given: String) async throws {
        let home = try await Household(withKeyring: true)
        let file = try await home.file(
            "secret-service", more: #""snapshots": {"backend": "vault", "key": "passphrase"}"#)
        let stores = try await home.open(file)
        try await stores.initialize(passphrase: Secret(Backend.passphrase))
        try await stores.secrets.save(Secret("v"), for: item("a"), options: SecretOptions(protection: .whenUnlocked))
        try await stores.lock()
        let outcome = try await home.sandbox.keyberth(
            "--config", file, "snapshot", "list", "--passphrase-file", home.sandbox.write(given, to: "phrase"))
        #expect(outcome.status == (given == "wrong" ? 6 : 0), "\(outcome.errors)")
        #expect(try await stores.lockState() == .locked)
    }

    @Test func aLockedKeyringOfSnapshotsStopsNoSignOut() async throws {
        let home = try await Household(withKeyring: true)
        let file = try await home.file(
            "vault", with: #""key": "passphrase""#, more: #""snapshots": {"backend": "secret-service"}"#)
        let stores = try await home.open(file)
        try await stores.initialize(passphrase: Secret(Backend.passphrase))
        try await stores.sessions.save(session("ada"), for: ada)
        try await stores.lockAll()
        let outcome = try await home.sandbox.keyberth(
            "--config", file, "logout", "ada", "--passphrase-file", home.sandbox.write(Backend.passphrase, to: "phrase")
        )
        #expect(outcome.status == 0, "\(outcome.errors)")
        #expect(try await stores.sessions.read(ada) == .missing)
    }
}
