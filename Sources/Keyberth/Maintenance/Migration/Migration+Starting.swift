extension Stores {
    /// Moves the app's sessions, sign-out marks, items, file keys and snapshots to the backends of `target`, and signs
    /// nobody out. It copies, verifies, switches, and only then deletes. After a failure or a kill, call it again.
    ///
    /// Both stores must be unlocked, or opened by the passphrases in `options`, and the target must be empty. Reads go
    /// on meanwhile and writes wait. From the switch on, `source` throws ``StoreError/Code/migrated``: open the stores
    /// anew with `target`. No configuration file is changed.
    ///
    /// If both configurations name the same store with different keys, it moves to the target's key source in place;
    /// that needs each side's passphrase, if it has one. If the keys are the same too, the source is the one that was last in use on this machine.
    @discardableResult
    public static func migrate(
        from source: StoreConfiguration, to target: StoreConfiguration, plugins: [StorePlugin],
        options: MigrationOptions = MigrationOptions(),
        progress: @escaping @Sendable (MigrationStage, WorkProgress) -> Void = { _, _ in }
    ) async throws -> MigrationReport {
        guard source.app == target.app else {
            throw StoreError(
                .configuration,
                "The target is configured for the app \(Text.quoted(target.app)), not \(Text.quoted(source.app)). "
                    + "Make them agree.")
        }
        let new: Stores = try await Stores(unchecked: target, plugins: plugins)
        new.allowRelocation()
        var old: Stores = try await Stores(unchecked: source, plugins: plugins)
        if try await old.isSameStore(as: new) {
            if source.sessions.changesOnlyKey(to: target.sessions),
                let report = try await new.takeOverKeys(from: old, options: options)
            {
                return report
            }
            try old.checkJournalIsNotShared(with: new)
            guard let earlier = try await MigrationNote(new.context).source(of: new) else { throw sameStore }
            old = try await Stores(unchecked: earlier, plugins: plugins)
            try old.checkJournalIsNotShared(with: new)
            guard try await !old.isSameStore(as: new) else { throw sameStore }
        }
        let migration: Migration = Migration(source: old, target: new, options: options, progress: progress)
        let report: MigrationReport = try await migration.run()
        try await new.finishRelocation()
        return report
    }

    /// Settings can spell one store in many ways, so this asks whether a lock taken here is held there.
    private func isSameStore(as other: Stores) async throws -> Bool {
        let name: String = "probe:\(Generation())"
        return try await ledger.journal.withLock(name, waiting: ledger.timeout, for: "the journal") {
            guard let held = try await other.ledger.journal.lock(name, waiting: .zero) else { return true }
            await held.release()
            return false
        }
    }

    /// Throws unless every class can be read, so that a long task does not stop halfway.
    package func requireUnlocked() async throws {
        let state: LockState = try await lockState()
        guard state != .unlocked else { return }
        throw StoreError(
            state.refusal.error.code,
            "The backend \(configuration.sessions) is locked. Unlock it, or give its passphrase.")
    }

    /// Two stores of a backend that keeps no journal share this machine's, which has room for one side's fence.
    private func checkJournalIsNotShared(with other: Stores) throws {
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

    private static let sameStore: StoreError = StoreError(
        .configuration,
        "The source and the target are the same store, so there is nothing to move. "
            + "Give the old configuration as the source, and one that names another backend or database as the target.")
}
