extension OpenStores {
    /// Runs a change of the store's key from that of `old` to this one's, while no refresh is under way.
    /// A process with the old key could not save its reply afterwards, and the session would end with the spent token.
    func changingKey<Value>(of old: OpenStores?, _ change: () async throws -> Value) async throws -> Value {
        // Nobody refreshes under a key that no longer opens the store.
        guard let old, let keys = old.storage.store as? any KeySlotStore, try await !keys.keySlots().isEmpty,
            (try? await old.storage.fence.checkReadable()) != nil
        else { return try await change() }
        return try await old.storage.journal.withLock(
            MigrationFence.lockName, waiting: storage.timeout, for: "a migration to finish"
        ) {
            let outcome: Result<Value, any Error>
            do {
                try await old.storage.fence.checkReadable()
                try await old.storage.fence.set(.frozen)
                try await old.waitForRefreshes()
                outcome = .success(try await change())
            } catch { outcome = .failure(error) }
            // One of the two keys opens it now. A fence that stays binds nobody, and the next writer lifts it.
            for stores in [old, self] { _ = try? await stores.storage.fence.move(from: .frozen, to: nil) }
            return try outcome.get()
        }
    }

    /// The same store under the key that this machine last wrote with, if that is not the configured one.
    func underFormerKey() async -> OpenStores? {
        guard let settings = try? await backendRecord.read()?.completed(from: configuration.sessions),
            settings.changesOnlyKey(to: configuration.sessions)
        else { return nil }
        var former: StoreConfiguration = configuration
        former.sessions = settings
        return try? await OpenStores(former, plugins: plugins)
    }

    private func waitForRefreshes() async throws {
        let timeout: Duration = storage.timeout + Mirroring.refreshTimeout
        if let locks = storage.indexed?.drainableLocks {
            if try await locks.waitForHolders(timeout: timeout) { return }
            throw StoreError(.timedOut, "Timed out waiting for a refresh, a save or a rekey to finish. Run it again.")
        }
        try await storage.inventory.forEachAccountPage { [journal = storage.journal] page in
            _ = try await page.compactMap(\.entry?.current).concurrentMap(width: 8) { generation in
                try await journal.withLock(generation.workLock, waiting: timeout, for: "a refresh to finish") {}
            }
        }
    }
}
