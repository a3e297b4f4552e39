extension OpenStores {
    /// Runs `takeOver`, which puts the store's keys under this key source in place of `old`'s, and then replaces them.
    /// Returns nil if `takeOver` returns false.
    ///
    /// No refresh runs meanwhile. A process with the old key could not save its reply, and the spent token would end
    /// the session.
    func changeKey(
        of store: any KeySourceChangingStore, from old: OpenStores?, passphrase: Secret?,
        progress: @escaping @Sendable (WorkProgress) -> Void, takeOver: () async throws -> Bool
    ) async throws -> RekeyReport? {
        func finish() async throws -> RekeyReport {
            try await store.finishMove(passphrase: passphrase, progress: progress)
        }

        if let old, await old.canBeFenced {
            return try await holdingRefreshes(in: old) { try await takeOver() ? try await finish() : nil }
        }
        // The old key opens nothing here, but a process that is running still has the keys inside. These locks need none.
        if storage.indexed?.drainableLocks != nil { try await waitForRefreshes() }
        guard try await takeOver() else { return nil }
        return await canBeFenced ? try await holdingRefreshes(in: self, finish) : try await finish()
    }

    /// Runs a rekey of the sessions' store. In a database it takes a passphrase's keys from every other machine, where a
    /// refresh could then neither save its reply nor spool it. So none runs meanwhile.
    func rekeying<Value>(passphrase: Secret?, _ rekey: () async throws -> Value) async throws -> Value {
        guard storage.localFolder == nil, let passphrase,
            (storage.store as? any PassphraseStore)?.usesPassphrase == true
        else { return try await rekey() }
        if await canBeFenced { return try await holdingRefreshes(in: self, rekey) }
        // These stores stay as locked as they were.
        let twin: OpenStores = try await OpenStores(configuration, plugins: plugins)
        try await (twin.storage.store as? any PassphraseStore)?.unlock(
            UnlockRequest(passphrase: passphrase, reach: .thisProcess))
        let value: Value = try await holdingRefreshes(in: twin, rekey)
        _ = await twin.close()
        return value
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

    private var canBeFenced: Bool {
        get async {
            guard (try? await (storage.store as? any KeySlotStore)?.keySlots())?.isEmpty == false else { return false }
            return (try? await storage.fence.checkReadable()) != nil
        }
    }

    private func holdingRefreshes<Value>(in opened: OpenStores, _ change: () async throws -> Value) async throws
        -> Value
    {
        try await opened.storage.journal.withLock(
            MigrationFence.lockName, waiting: storage.timeout, for: "a migration to finish"
        ) {
            // A migration has switched meanwhile, and its fence keeps refreshes out.
            guard try await [nil, .frozen].contains(opened.storage.fence.state()) else { return try await change() }
            let outcome: Result<Value, any Error>
            do {
                try await opened.storage.fence.set(.frozen)
                try await opened.waitForRefreshes()
                outcome = .success(try await change())
            } catch { outcome = .failure(error) }
            // One of the two keys opens it now. A fence that stays binds nobody, and the next writer lifts it.
            for stores in [opened, self] { _ = try? await stores.storage.fence.move(from: .frozen, to: nil) }
            return try outcome.get()
        }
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
