#if Sodium
import Keyberth

extension SealedStore {
    /// Puts the right class B public keys back, and throws if they were not there. `key` opens the header's slots.
    func checkPublicKeys(openedBy key: Secret) async throws {
        while let (stored, header) = try await keeper.header(), let mended = try await mended(header, with: key) {
            try Task.checkCancellation()
            guard try await storage.replaceHeader(stored, with: mended.stored) else { continue }
            try await keeper.reload()
            throw StoreError(
                .damaged,
                "The class B public key of \(storage.name) was replaced while it was locked. It is unlocked now, and "
                    + "has the right key again. Class B items saved meanwhile read as damaged, and someone else may "
                    + "have read them: replace those secrets, and find out what can write to the store.")
        }
    }

    /// The same for a key source that needs no passphrase. One that fails here fails every read too, and says why then.
    func checkPublicKeysIfPossible() async throws {
        if let key = try? await slotKey() { try await checkPublicKeys(openedBy: key) }
    }

    /// A problem for `doctor`, where the keys can be checked without a passphrase.
    func publicKeyFinding(_ header: KeyHeader) async -> Finding? {
        guard !usesPassphrase, let key = try? await slotKey(), (try? await mended(header, with: key)) != nil else {
            return nil
        }
        return keeper.replacedPublicKey(.problem)
    }

    private func slotKey() async throws -> Secret? {
        guard let entry = try await keeper.header()?.keys.current else { return nil }
        return try await keeper.openSlot(of: entry, passphrase: nil).key
    }

    /// The keys of an unfinished rekey count too, because finishing it seals every class B item to them.
    private func mended(_ header: KeyHeader, with key: Secret) async throws -> KeyHeader? {
        let current: KeyHeader.Entry? = try await mended(header.current, with: key)
        let next: KeyHeader.Entry? = if let next = header.next { try await mended(next, with: key) } else { nil }
        guard current != nil || next != nil else { return nil }
        return KeyHeader(current: current ?? header.current, next: next ?? header.next)
    }

    private func mended(_ entry: KeyHeader.Entry, with key: Secret) async throws -> KeyHeader.Entry? {
        let root: RootKeys? = entry.slots.compactMap { RootKeys(opening: $0, epoch: entry.epoch, with: key) }.first
        return root?.mended(entry, deviceKey: try? (try await keeper.openWithDeviceKey(entry)).get().key)
    }
}
#endif
