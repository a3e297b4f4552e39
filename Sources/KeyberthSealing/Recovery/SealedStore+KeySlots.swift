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
        let isLocal: Bool = keeper.deviceKeyFile != nil
        // It takes a second round if the first only finishes another rekey.
        // A rekey that locks other machines must wait for their refreshes, so it is not finished in passing.
        while isLocal || !usesPassphrase, let header = try await keeper.header()?.keys,
            header.next != nil || (isLocal && !header.current.hasOwnDeviceKey)
        {
            _ = try await replaceKeys(passphrase: passphrase, forRecoveryCode: true) { _ in }
        }
        try await changeSlots(passphrase: passphrase) { entry, root in
            guard entry.hasOwnDeviceKey == isLocal else { throw StoreError.conflict }
            // A code without the device key would not open what it is promised to.
            let deviceKey: Secret? = isLocal ? try await keeper.openWithDeviceKey(entry).get().key : nil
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

    package func takeOver(withRecoveryCode text: Secret, passphrase: Secret?) async throws {
        let code: RecoveryCode = try RecoveryCode(typed: text)
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header(),
                let (root, deviceKey) = header.current.open(with: code)
            else { throw StoreError.conflict }
            try await keeper.removeDamagedKeyFiles()
            let isOtherKey: Bool =
                if keeper.isKeyGiven { try await !opens(header.current, passphrase: passphrase) } else { false }
            // The old source keeps its key, which the vault that this one was copied from may still need.
            try await moveUnderOwnSource(
                root, of: header.current, replacing: stored,
                deviceKey: deviceKey.map(Result.success) ?? .failure(KeyKeeper.noDeviceKey), passphrase: passphrase)
            warnOfRecovery(from: header.current, passphrase: passphrase, isOtherKey: isOtherKey)
        }
        try await unlockAnew(passphrase: passphrase)
    }

    /// The configuration may be missing on a new machine, and other apps have configurations of their own.
    private func warnOfRecovery(from old: KeyHeader.Entry, passphrase: Secret?, isOtherKey: Bool) {
        let (source, hasPassphrase): (String, Bool) = (
            Text.quoted(keeper.source.name), keeper.source.takesPassphrase(ifGiven: passphrase)
        )
        if old.sourceSlot?.stretch != nil, !hasPassphrase {
            keeper.warn(
                Finding(
                    .warning, "keys",
                    "There was a passphrase or PIN on \(storage.name), and under the key \(source) there is none.",
                    remedy: acceptsPIN
                        ? "To have one, run `keyberth recover --pin`."
                        : "To have one, name the key \"passphrase\" in the configuration and recover again."))
        }
        if keeper.isSharedGroup, hasPassphrase || isOtherKey || old.sourceSlot?.sourceName != keeper.source.name {
            keeper.warn(
                Finding(
                    .warning, "keys",
                    "The shared access group \(Text.quoted(keeper.group)) is now under the key \(source).",
                    remedy:
                        "Give its other apps the same key source\(hasPassphrase ? " and passphrase" : isOtherKey ? " and key" : "")."
                ))
        }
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
