#if Sodium
package import Keyberth

extension SealedStore: KeySourceChangingStore {
    package func takeOver(from other: any SecretStore, options: MigrationOptions) async throws -> Bool {
        guard let old = other as? SealedStore else { return false }
        let hadSlot: KeyHeader.Slot? = try await withKeysToItself {
            guard let (stored, header) = try await keeper.header() else { return nil }
            guard header.next == nil else {
                // An interrupted run has changed the slot and begun the rekey. Any other rekey must finish first.
                if try await opens(header.current, passphrase: options.targetPassphrase) { return nil }
                throw StoreError(
                    .conflict, "A rekey is unfinished. Run `keyberth rekey` with the old configuration first.")
            }
            if try await opens(header.current, passphrase: options.targetPassphrase) { return nil }
            // It ends with an unlock, which only a passphrase entitles it to.
            if !old.usesPassphrase, case let state = try await old.lockState(), state != .unlocked {
                throw state.refusal.error
            }
            let (root, slot, _): (RootKeys, KeyHeader.Slot, Secret) = try await old.keeper.openSlot(
                of: header.current, passphrase: options.sourcePassphrase)
            if !usesPassphrase,
                try await old.holdsItemThatRequiresPassphrase()
            {
                throw StoreError(
                    .unsupported, "Some items require a passphrase, and the new key source has none. Remove them first."
                )
            }
            var entry: KeyHeader.Entry = header.current
            entry.slots = [try await keeper.newSlot(for: root, passphrase: options.targetPassphrase)]
            guard try await storage.replaceHeader(stored, with: KeyHeader(current: entry).stored) else {
                throw StoreError.conflict
            }
            return slot
        }
        if let hadSlot { try await old.keeper.source.removeKey(of: hadSlot) }
        guard try await keeper.header() != nil else { return true }
        // With the same keys inside, the old key and any old copy of the header would still open everything.
        try keeper.unlocked.drop([.unlocked, .session], leaving: .beforeFirstUnlock)
        try await unlock(UnlockRequest(passphrase: options.targetPassphrase))
        _ = try await rekey(passphrase: options.targetPassphrase) { _ in }
        return true
    }

    private func holdsItemThatRequiresPassphrase() async throws -> Bool {
        var holds: Bool = false
        try await Page.forEach(
            { try await page(of: ListSelection(.item), after: $0, limit: Inventory.pageSize) },
            visit: {
                holds = holds || $0.contains(where: \.details.requiresPassphrase)
            })
        return holds
    }

    private func opens(_ entry: KeyHeader.Entry, passphrase: Secret?) async throws -> Bool {
        do {
            _ = try await keeper.openSlot(of: entry, passphrase: passphrase)
            return true
        } catch let error as StoreError where [.configuration, .wrongKey, .keyUnavailable].contains(error.code) {
            return false
        }
    }
}
#endif
