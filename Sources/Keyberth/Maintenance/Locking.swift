import KeyberthSystem

extension Stores {
    /// The lock state of the store that holds the sessions. One that cannot be locked is always unlocked.
    public func lockState() async throws -> LockState {
        try await (ledger.store as? any LockableStore)?.lockState() ?? .unlocked
    }

    /// The lock state now, and again after each change by any process. While the store cannot be reached, it is silent.
    public func lockStates() -> AsyncThrowingStream<LockState, any Error> {
        observe {
            [try await (ledger.store as? any SignallingStore)?.changeSignals() ?? ticks(every: .milliseconds(250))]
        } read: {
            while true {
                do {
                    return try await lockState()
                } catch let error as StoreError where UnavailableReason(error) != nil {
                    try await Task.sleep(for: .milliseconds(250))
                }
            }
        }
    }

    /// Locks every store, shared access groups included: classes A and B can no longer be read by any process.
    ///
    /// It throws if it could not reach the other processes. ``StoreConfiguration/onWarning`` hears if it reached them
    /// only in part, as from a sandbox.
    public func lock() async throws {
        warnIfAlone()
        try await forEachLockable { try await $0.lock() }
    }

    /// Returns every store to ``LockState/beforeFirstUnlock``. On the keyring, this locks the collection for all apps.
    public func lockAll() async throws {
        warnIfAlone()
        try await forEachLockable { try await $0.lockAll() }
    }

    /// Unlocks every store, and finishes the local work that waited for it.
    ///
    /// If a class B public key was replaced meanwhile, it unlocks, puts the right key back, and throws `damaged`.
    @discardableResult
    public func unlock(_ request: UnlockRequest = UnlockRequest()) async throws -> UnlockReach {
        var reach: UnlockReach = .allProcesses
        try await forEachLockable { if try await $0.unlock(request) == .thisProcess { reach = .thisProcess } }
        await ledger.finishLocalWork()
        try await (self as? any FileKeyChecking)?.checkPublicFileKey(mending: true)
        return reach
    }

    /// Every secret store that is open, starting with the one that holds the sessions.
    package var secretStores: [any SecretStore] {
        [ledger.store] + (separateSnapshotStore.map { [$0] } ?? [])
            + groups.sorted { $0.key < $1.key }.map(\.value.store)
    }

    /// A lock travels through the data folder, and a sandbox may show an empty home in place of the user's.
    private func warnIfAlone() {
        let names: [String] = (try? Folder.names(in: context.dataFolder)) ?? []
        guard names.allSatisfy({ $0.hasSuffix("lock-state") }) else { return }
        context.warn(
            Finding(
                .warning, "lock",
                "Nothing is stored in \(context.dataFolder), and the lock did not reach any process that uses another folder.",
                remedy: "If this is a sandbox, give it the app's folders or lock from outside."))
    }

    /// One store's failure does not spare the others. The first error is thrown at the end.
    private func forEachLockable(_ body: (any LockableStore) async throws -> Void) async throws {
        var failure: (any Error)?
        for case let store as any LockableStore in secretStores {
            do { try await body(store) } catch { failure = failure ?? error }
        }
        if let failure { throw failure }
    }
}
