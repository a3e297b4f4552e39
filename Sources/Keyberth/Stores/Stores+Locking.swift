extension Stores {
    /// The lock state of the store that holds the sessions. One that cannot be locked is always unlocked.
    public func lockState() async throws -> LockState { try await Locking(opened).state() }

    /// The lock state now, and again after each change by any process. While the store cannot be reached, it is silent.
    public func lockStates() -> AsyncThrowingStream<LockState, any Error> { Locking(opened).states() }

    /// Locks every store, shared access groups included: classes A and B can no longer be read by any process.
    ///
    /// It throws if it could not reach the other processes. ``StoreConfiguration/onWarning`` hears if it reached them
    /// only in part, as from a sandbox.
    public func lock() async throws { try await Locking(opened).lock() }

    /// Returns every store to ``LockState/beforeFirstUnlock``. On the keyring, this locks the collection for all apps.
    public func lockAll() async throws { try await Locking(opened).lockAll() }

    /// Unlocks every store, and finishes the local work that waited for it.
    ///
    /// If a class B public key was replaced meanwhile, it unlocks, puts the right key back, and throws `damaged`.
    @discardableResult
    public func unlock(_ request: UnlockRequest = UnlockRequest()) async throws -> UnlockReach {
        try await Locking(opened).unlock(request, fileKeys: self as? any FileKeyChecking)
    }

    /// For one command, which no shared access group but `group` may stop: another app may have changed a group's key.
    package func unlockThisProcess(with passphrase: Secret, needing group: String?) async throws {
        _ = try await Locking(opened).unlock(
            UnlockRequest(passphrase: passphrase, reach: .thisProcess), fileKeys: self as? any FileKeyChecking,
            optionalGroups: Set(opened.groups.keys.filter { $0 != group }), sparesOthers: true)
    }
}
