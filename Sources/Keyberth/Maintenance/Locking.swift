import KeyberthSystem

/// Locks and unlocks all of an app's stores together.
package struct Locking: Sendable {
    private let stores: OpenStores

    package init(_ stores: OpenStores) { self.stores = stores }

    func state() async throws -> LockState {
        try await (stores.storage.store as? any LockableStore)?.lockState() ?? .unlocked
    }

    func states() -> AsyncThrowingStream<LockState, any Error> {
        observe {
            [
                try await (stores.storage.store as? any SignallingStore)?.changeSignals()
                    ?? ticks(every: .milliseconds(250))
            ]
        } read: {
            while true {
                do {
                    return try await self.state()
                } catch let error as StoreError where UnavailableReason(error) != nil {
                    try await Task.sleep(for: .milliseconds(250))
                }
            }
        }
    }

    func lock() async throws {
        warnIfAlone()
        try await forEachLockable { try await $0.lock() }
    }

    func lockAll() async throws {
        warnIfAlone()
        try await forEachLockable { try await $0.lockAll() }
    }

    /// One of the `optionalGroups` that stays locked is only a warning.
    /// The lock of a store with no passphrase can only be lifted for all processes, which `sparesOthers` forbids.
    func unlock(
        _ request: UnlockRequest, fileKeys: (any FileKeyChecking)?, optionalGroups: Set<String> = [],
        sparesOthers: Bool = false
    ) async throws -> UnlockReach {
        var reach: UnlockReach = .allProcesses
        try await stores.storage.fence.postponedCheck.run(offering: request.passphrase) {
            try await forEachLockable(optionalGroups: optionalGroups) {
                if sparesOthers, try await !Self.takesPassphrase($0) { return }
                if try await $0.unlock(request) == .thisProcess { reach = .thisProcess }
            }
        }
        await LocalCleanup(stores.storage).finishBriefly()
        try await fileKeys?.checkPublicFileKey(mending: true)
        return reach
    }

    /// Lifts the locks of a migration's target that take no passphrase, and changes nothing else.
    /// Returns whether it lifted any.
    package func liftAdvisoryLocks(allowsPrompt: Bool) async throws -> Bool {
        // The stores of one backend share their lock, so an address that is only mistyped must lift none.
        stores.allowRelocation()
        _ = try await (stores.storage.store as? any KeySlotStore)?.keySlots()
        var hasLifted: Bool = false
        try await forEachLockable { store in
            guard try await !Self.takesPassphrase(store), try await store.lockState() != .unlocked else { return }
            try await store.unlock(UnlockRequest(allowsPrompt: allowsPrompt))
            hasLifted = true
        }
        return hasLifted
    }

    /// Throws unless every class can be read, so that a long task does not stop halfway.
    package func requireUnlocked() async throws {
        let state: LockState = try await self.state()
        guard state != .unlocked else { return }
        throw StoreError(
            state.refusal.error.code,
            "The backend \(stores.configuration.sessions) is locked. Unlock it, or give its passphrase.")
    }

    private static func takesPassphrase(_ store: any LockableStore) async throws -> Bool {
        guard let store = store as? any PassphraseStore else { return false }
        // Only its header tells whether a store has a PIN.
        if store.acceptsPIN { _ = try await store.lockState() }
        return store.usesPassphrase
    }

    /// A lock travels through the data folder, and a sandbox may show an empty home in place of the user's.
    private func warnIfAlone() {
        let names: [String] = (try? Folder.names(in: stores.context.dataFolder)) ?? []
        guard names.allSatisfy({ $0.hasSuffix("lock-state") }) else { return }
        stores.context.warn(
            Finding(
                .warning, "lock",
                "Nothing is stored in \(stores.context.dataFolder), and the lock did not reach any process that uses another folder.",
                remedy: "If this is a sandbox, give it the app's folders or lock from outside."))
    }

    /// One store's failure does not spare the others. The first error is thrown at the end.
    private func forEachLockable(optionalGroups: Set<String> = [], _ body: (any LockableStore) async throws -> Void)
        async throws
    {
        var failure: (any Error)?
        for case (let group, let store as any LockableStore) in stores.secretStoresWithGroups {
            do { try await body(store) } catch let error as StoreError
                where failure == nil && optionalGroups.contains(group)
            {
                stores.context.warn(
                    Finding(.warning, "access group", "\(Text.quoted(group)) stays locked. \(error.message)"))
            } catch { failure = failure ?? error }
        }
        if let failure { throw failure }
    }
}
