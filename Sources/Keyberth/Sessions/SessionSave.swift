/// Replaces a session's record within the same sign-in, or signs in an account that has none.
struct SessionSave {
    private static let endedMeanwhile: StoreError = StoreError(
        .signedOut, "The session ended just as it was being saved, so nothing was stored. Sign in again.")

    private let storage: SessionStorage

    init(_ storage: SessionStorage) { self.storage = storage }

    func run(_ session: AuthSession, for account: AccountID) async throws {
        let first: Secret = try storage.newRecord(of: session, from: storage.presumedIssuer)
        try await storage.probe.measure(.saveSession, protection: storage.details.protection) {
            try await storage.fence.writing {
                guard let generation = try await storage.journal.entry(for: account)?.current else {
                    let known: AccountState? = try await storage.state(of: account)
                    return try await SignIn(storage).start(
                        first, storage.details(for: session), as: account, from: known)
                }
                try await storage.journal.withLock(
                    generation.saveLock, waiting: storage.timeout, for: "another save of this session"
                ) {
                    var entry: JournalEntry? = try await storage.journal.entry(for: account)
                    // A rejection or an expiry may have ended it, which a save that came first would have prevented.
                    guard entry?.current != nil else { throw Self.endedMeanwhile }
                    while try await !overwrite(account, generation, under: entry, with: session) {
                        try Task.checkCancellation()
                        entry = try await storage.journal.entry(for: account)
                    }
                }
            }
        }
    }

    /// Returns false if the record changed under it.
    private func overwrite(
        _ account: AccountID, _ generation: Generation, under entry: JournalEntry?, with session: AuthSession
    ) async throws
        -> Bool
    {
        // If the session ended meanwhile, this save counts as having come just before. It must not sign in again.
        guard let entry, entry.current == generation else {
            return true
        }
        let id: SecretID = .session(account, generation)
        let old: IntactRecord? = try await readableRecord(id)
        if old == nil, storage.hasNamedProviders.load(ordering: .relaxed) {
            // Taken for the default provider's, its tokens would go to the wrong server.
            guard try await storage.currentGeneration(of: account) == generation else { return true }
            throw StoreError.damagedSession(account, "So its provider is unknown")
        }
        let record: Secret = try storage.newRecord(of: session, from: issuer(of: old) ?? storage.presumedIssuer)
        let details: SecretDetails = storage.details(for: session)
        if storage.batching != nil, let version = old?.stored.version {
            do {
                try await storage.apply([.write(record, to: id, details, expecting: version)])
            } catch let error as StoreError where error.code == .conflict {
                return false
            }
        } else {
            try await storage.overwrite(generation, of: account, with: record, details)
        }
        if entry.isRefreshing { try await storage.apply([.remove(.spool(account, generation))]) }
        return true
    }

    /// A save must be able to mend a damaged record, and to replace one of class B that it cannot read.
    private func readableRecord(_ id: SecretID) async throws -> IntactRecord? {
        do {
            return try await storage.intactRecord(id)
        } catch let error as StoreError where !error.isStall && error.code != .newerFormat {
            if storage.hasNamedProviders.load(ordering: .relaxed) { throw error }
            return nil
        }
    }

    private func issuer(of record: IntactRecord?) -> Issuer? { try? record?.content.readNotes().issuer }
}
