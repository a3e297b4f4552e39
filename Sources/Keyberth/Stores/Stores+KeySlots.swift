extension Stores {
    /// The key source's slot, and those of the recovery codes. It needs no key, and is empty before the first write.
    public func keySlots() async throws -> [KeySlot] { try await KeySlots(opened).list() }

    /// Adds a slot to every store of the app, and returns its code, which is kept nowhere.
    ///
    /// With a copy of the data, the code opens everything on any machine, device-only items too.
    /// A store with a passphrase or PIN needs it, and any other must be unlocked. A vault's first code takes a rekey.
    public func addRecoveryCode(passphrase: Secret? = nil) async throws -> (code: Secret, slot: KeySlot) {
        try await KeySlots(opened).addRecoveryCode(passphrase: passphrase)
    }

    /// Removes a recovery code's slot. The key source's own cannot be removed, so the last slot always stays.
    ///
    /// The code and an older copy of the store still give its keys, until ``rekey(passphrase:progress:)`` replaces them.
    public func removeKeySlot(_ id: String, passphrase: Secret? = nil) async throws {
        try await KeySlots(opened).remove(id, passphrase: passphrase)
    }

    /// Puts the stores under the configured key source, in place of one that is lost, and then rekeys them.
    /// They are left unlocked, and the code stays valid. After a kill, call it again.
    ///
    /// `passphrase` is the new one, or the new PIN. A code with a typing mistake throws
    /// ``StoreError/Code/invalidInput``, and another store's ``StoreError/Code/wrongKey``.
    @discardableResult
    public func recover(
        with code: Secret, passphrase: Secret? = nil, progress: @escaping @Sendable (WorkProgress) -> Void = { _ in }
    ) async throws -> RekeyReport {
        try await KeySlots(opened).recover(with: code, passphrase: passphrase, progress: progress)
    }
}
