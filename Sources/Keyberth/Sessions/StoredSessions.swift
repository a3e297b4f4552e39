/// The ``SessionStore`` of every backend. Each call is one use case, with no token server.
struct StoredSessions: SessionStore {
    let storage: SessionStorage

    func read(_ account: AccountID) async throws -> ReadOutcome<AuthSession> {
        try await SessionReader(storage).read(account).map(\.record.session)
    }

    func save(_ session: AuthSession, for account: AccountID) async throws {
        try await SessionSave(storage).run(session, for: account)
    }

    func remove(_ account: AccountID) async throws { _ = try await SignOut(storage).run(account, revoker: nil) }

    func accounts() async throws -> [AccountID] { try await SessionReader(storage).accounts() }

    func accounts(after cursor: PageCursor?, limit: Int) async throws -> Page<AccountID> {
        try await SessionReader(storage).accounts(after: cursor, limit: limit)
    }

    func owner(for account: AccountID) async throws -> SnapshotOwner {
        try await SessionReader(storage).owner(for: account)
    }
}
