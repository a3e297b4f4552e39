/// Replaces a session's record within the same sign-in, or signs in an account that has none.
struct SessionSave {
    private let storage: SessionStorage

    init(_ storage: SessionStorage) { self.storage = storage }

    func run(_ session: AuthSession, for account: AccountID) async throws {
        let first: Secret = try storage.newRecord(of: session, from: storage.presumedIssuer)
        try await storage.probe.measure(.saveSession, protection: storage.details.protection) {
            try await storage.fence.writing {
                guard let generation = try await storage.journal.entry(for: account)?.current else {
                    return try await SignIn(storage).start(first, as: account, replacing: nil, revoking: false)
                }
                try await storage.journal.withLock(
                    generation.saveLock, waiting: storage.timeout, for: "another save of this session"
                ) { try await overwrite(account, generation, with: session) }
            }
        }
    }

    private func overwrite(_ account: AccountID, _ generation: Generation, with session: AuthSession) async throws {
        // If the session ended meanwhile, this save counts as having come just before. It must not sign in again.
        guard let entry = try await storage.journal.entry(for: account), entry.current == generation else { return }
        let id: SecretID = .session(account, generation)
        let record: Secret = try storage.newRecord(
            of: session, from: try await issuer(in: id) ?? storage.presumedIssuer)
        try await storage.apply(
            [.write(record, to: id, storage.details)]
                + (entry.isRefreshing ? [.remove(.spool(account, generation))] : []))
    }

    /// A save must be able to mend a damaged record, and to replace one of class B that it cannot read.
    private func issuer(in id: SecretID) async throws -> Issuer? {
        do {
            return try await storage.intactRecord(id)?.content.readNotes().issuer
        } catch let error as StoreError where !error.isStall && error.code != .newerFormat {
            return nil
        }
    }
}
