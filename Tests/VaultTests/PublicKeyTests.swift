import Foundation
import Keyberth
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import KeyberthSealing

/// The class B public keys in the key header can be rewritten with the device key alone.
@Suite struct PublicKeyTests {
    private func withOtherPublicKeys(_ entry: KeyHeader.Entry, in store: SealedStore) async throws -> KeyHeader.Entry {
        let base = try await store.keeper.openWithDeviceKey(entry).get().base
        let other = Secret(bytes: (0..<2).flatMap { _ in SealedBox.publicKey(of: Sodium.randomKey()) })
        return KeyHeader.Entry(
            epoch: entry.epoch, slots: entry.slots, underDeviceKey: entry.underDeviceKey,
            publicKeys: Cipher.seal(
                other, key: Keyset.detailsKey(from: base), binding: RootKeys.binding("public", entry.epoch)))
    }

    @Test(arguments: [Vault.Key.passphrase, .file]) func aReplacedKeyIsNoticedAtTheNextUnlock(_ key: Vault.Key)
        async throws
    {
        let vault = try await Vault(key)
        let stores = try await vault.open()
        let store = try #require(stores.secretStores[0] as? SealedStore)
        try await stores.set("before", "b", .writableWhenLocked)
        try await stores.lockAll()
        let (stored, header) = try #require(try await store.keeper.header())
        let changed = KeyHeader(current: try await withOtherPublicKeys(header.current, in: store))
        try #require(try await store.storage.replaceHeader(stored, with: changed.stored))
        let running = try await vault.open()
        try await running.set("meanwhile", "b", .writableWhenLocked)
        if key == .file { #expect(await stores.examine().contains { $0.message.contains("was replaced") }) }

        await expectError(.damaged, saying: "class B public key") { try await stores.unlock(Vault.request) }
        try await running.set("after", "b", .writableWhenLocked)
        try await stores.unlock(Vault.request)
        #expect(
            try await [stores.answer("before"), stores.answer("meanwhile"), stores.answer("after")] == [
                "b", "damaged", "b",
            ])
    }

    @Test(arguments: [Vault.Key.keyring, .file]) func aVaultThatOpensWithoutAnUnlockWarns(_ key: Vault.Key) async throws
    {
        let vault = try await Vault(key)
        let stores = try await vault.open()
        let store = try #require(stores.secretStores[0] as? SealedStore)
        try await stores.set("item", "c")
        #expect(try await vault.sandbox.keyberth("secret", "get", "item").errors == "")
        let (stored, header) = try #require(try await store.keeper.header())
        let changed = KeyHeader(current: try await withOtherPublicKeys(header.current, in: store))
        try #require(try await store.storage.replaceHeader(stored, with: changed.stored))
        let outcome = try await vault.sandbox.keyberth("secret", "get", "item")
        #expect(outcome.output == "c" && outcome.errors.contains("class B public key"))
    }

    @Test func aRekeyDoesNotResumeUnderAReplacedKey() async throws {
        let vault = try await Vault()
        let stores = try await vault.open()
        let store = try #require(stores.secretStores[0] as? SealedStore)
        try await stores.set("item", "b", .writableWhenLocked)
        try await vault.sandbox.startWorker("rekey-and-die", "none").wait()
        let (stored, header) = try #require(try await store.keeper.header())
        let next = try await withOtherPublicKeys(try #require(header.next), in: store)
        try #require(
            try await store.storage.replaceHeader(stored, with: KeyHeader(current: header.current, next: next).stored))
        await expectError(.damaged, saying: "keyberth unlock") { try await stores.rekey() }
        await expectError(.damaged, saying: "class B public key") { try await stores.unlock() }
        try await stores.rekey()
        #expect(try await stores.answer("item") == "b")
    }
}
