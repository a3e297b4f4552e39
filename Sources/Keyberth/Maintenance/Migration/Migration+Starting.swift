extension Migration {
    /// Finds the source, which may not be the one that was named, and moves its data or only its key.
    static func run(
        from source: StoreConfiguration, to target: StoreConfiguration, plugins: [StorePlugin],
        options: MigrationOptions,
        progress: @escaping @Sendable (MigrationStage, WorkProgress) -> Void
    ) async throws -> MigrationReport {
        guard source.app == target.app else {
            throw StoreError(
                .configuration,
                "The target is configured for the app \(Text.quoted(target.app)), not \(Text.quoted(source.app)). "
                    + "Make them agree.")
        }
        let new: OpenStores = try await OpenStores(target, plugins: plugins)
        new.allowRelocation()
        var old: OpenStores = try await OpenStores(source, plugins: plugins)
        try await old.checkNoThirdStoreIsInUse(besides: new, passphrase: options.sourcePassphrase)
        if try await old.isSameStore(as: new) {
            if source.sessions.changesOnlyKey(to: target.sessions),
                let report = try await new.takeOverKeys(from: old, options: options)
            {
                return report
            }
            try old.checkJournalIsNotShared(with: new)
            if source.sessions.differsInSchema(from: target.sessions) { throw sameDatabase }
            guard let earlier = try await MigrationNote(new.context).source(of: new) else { throw sameStore }
            old = try await OpenStores(earlier, plugins: plugins)
            try old.checkJournalIsNotShared(with: new)
            guard try await !old.isSameStore(as: new) else { throw sameStore }
        }
        let migration: Migration = Migration(source: old, target: new, options: options, progress: progress)
        let report: MigrationReport = try await migration.run()
        for case let store as any RelocatableStore in new.secretStores { try await store.finishRelocation() }
        return report
    }

    private static let sameStore: StoreError = StoreError(
        .configuration,
        "The source and the target are the same store, so there is nothing to move. "
            + "Give the old configuration as the source, and one that names another backend, database or key as the target."
    )

    private static let sameDatabase: StoreError = StoreError(
        .configuration,
        "The source and the target are in one database, whose schemas share their locks, so nothing was moved. "
            + "Migrate to another database or backend first, and from there to the target.")
}

extension OpenStores {
    /// Settings can spell one store in many ways, so this asks whether a lock taken here is held there.
    fileprivate func isSameStore(as other: OpenStores) async throws -> Bool {
        if configuration.sessions == other.configuration.sessions { return true }
        let name: String = "probe:\(Generation())"
        return try await storage.journal.withLock(name, waiting: storage.timeout, for: "the journal") {
            guard let held = try await other.storage.journal.lock(name, waiting: .zero) else { return true }
            await held.release()
            return false
        }
    }

    /// A migration records its target as the store in use, which would hide one that is neither source nor target.
    fileprivate func checkNoThirdStoreIsInUse(besides target: OpenStores, passphrase: Secret?) async throws {
        guard let recorded = try await backendRecord.read(),
            !recorded.namesSameStore(as: target.configuration.sessions),
            !recorded.namesSameStore(as: configuration.sessions),
            configuration.sessions != target.configuration.sessions
        else { return }
        try await Migration.unlock(self, with: passphrase)
        if case .moved = try? await storage.fence.state() { return }
        if case .postpone(let obstacle?) = try await conflictingBackend(passphrase: passphrase) { throw obstacle }
    }

    /// Two stores of a backend that keeps no journal share this machine's, which has room for one side's fence.
    fileprivate func checkJournalIsNotShared(with other: OpenStores) throws {
        guard !(secrets.store is any JournalingStore),
            configuration.sessions.location.backend == other.configuration.sessions.location.backend,
            !RecordedSettings(configuration.sessions).namesSameStore(as: other.configuration.sessions)
        else { return }
        throw StoreError(
            .configuration,
            "The source and the target are the same store, or two that share the journal of the backend "
                + "\(configuration.sessions). Between two, migrate to another backend first, and from there to the target."
        )
    }

}
