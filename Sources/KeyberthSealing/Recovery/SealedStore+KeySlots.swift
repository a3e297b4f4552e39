#if Sodium
package import FoundationEssentials
package import Keyberth

extension SealedStore: KeySlotStore {
    package func keySlots() async throws -> [KeySlot] {
        try await keeper.header()?.keys.current.slots.map(\.listing) ?? []
    }

    package func makeRecoveryCode() -> (code: Secret, slotID: String) {
        let code: RecoveryCode = RecoveryCode()
        return (code.text, code.slotID)
    }

    package func addRecoverySlot(for text: Secret, passphrase: Secret?, at time: Date) async throws {
        let code: RecoveryCode = try RecoveryCode(typed: text)
        if try await keeper.header() == nil { _ = try await keeper.keysetForWriting() }
        try await changeSlots(passphrase: passphrase) { entry, root in
            // A code without the device key would not open what it is promised to.
            let deviceKey: Secret? =
                keeper.deviceKeyFile == nil ? nil : try await keeper.openWithDeviceKey(entry).get().key
            return entry.slots + [try root.recoverySlot(for: code, deviceKey: deviceKey, at: time)]
        }
    }

    package func removeRecoverySlot(_ id: String, passphrase: Secret?) async throws {
        try await changeSlots(passphrase: passphrase) { entry, _ in
            entry.slots.filter { $0.kind != .recovery || $0.listing.id != id }
        }
    }

    package func opens(withRecoveryCode text: Secret) async throws -> Bool? {
        let code: RecoveryCode = try RecoveryCode(typed: text)
        return try await keeper.header().map { $0.keys.current.open(with: code) != nil }
    }

    package func recover(with text: Secret, passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void)
        async throws -> RekeyReport
    {
        let code: RecoveryCode = try RecoveryCode(typed: text)
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header(),
                let (root, deviceKey) = header.current.open(with: code)
            else { throw StoreError.conflict }
            try await keeper.removeDamagedKeyFiles()
            // The old source keeps its key, which the vault that this one was copied from may still need.
            try await moveUnderOwnSource(
                root, of: header.current, replacing: stored, deviceKey: deviceKey, passphrase: passphrase)
        }
        return try await finishMove(passphrase: passphrase, progress: progress)
    }

    /// The source's own slot must open, so no change leaves the store without a key that is known to work.
    private func changeSlots(
        passphrase: Secret?, to slots: (KeyHeader.Entry, RootKeys) async throws -> [KeyHeader.Slot]
    ) async throws {
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header() else { throw keeper.notInitialized }
            guard header.next == nil else {
                throw StoreError(.conflict, "A rekey is unfinished. Run `keyberth rekey` first.")
            }
            try await requireUnlockedOrPassphrase()
            var entry: KeyHeader.Entry = header.current
            entry.slots = try await slots(entry, try await keeper.openSlot(of: entry, passphrase: passphrase).root)
            guard try await storage.replaceHeader(stored, with: KeyHeader(current: entry).stored) else {
                throw StoreError.conflict
            }
        }
    }
}
#endif
