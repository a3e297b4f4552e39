/// An app's login secrets, one session for each account.
///
/// A store that is locked, slow or damaged never looks signed out, and a session that was signed out is never
/// returned again. ``SessionManager`` adds refresh and revocation.
public protocol SessionStore: Sendable {
    /// Reads the account's session. The answer is `missing` only if it is signed out or never signed in.
    func read(_ account: AccountID) async throws -> ReadOutcome<AuthSession>

    /// Replaces the account's session in one step. On a signed-out account, this is a sign-in.
    /// If the session ends during the call, it may throw ``StoreError/Code/signedOut``, and has then stored nothing.
    func save(_ session: AuthSession, for account: AccountID) async throws

    /// Signs the account out on this side, and blanks its snapshots. The server is not told.
    /// Succeeds when there is no session, and while the store is locked.
    func remove(_ account: AccountID) async throws

    /// The accounts that are signed in, ordered by name. It works while the store is locked.
    /// An account whose session is damaged is among them.
    func accounts() async throws -> [AccountID]

    /// At most `limit` of the accounts that are signed in. Start with no cursor, and go on with each ``Page/next``.
    func accounts(after cursor: PageCursor?, limit: Int) async throws -> Page<AccountID>

    /// The owner to put on the account's snapshots, so that they end with its present session.
    ///
    /// Take it before fetching the content. Throws ``StoreError/Code/signedOut`` if there is no session.
    func owner(for account: AccountID) async throws -> SnapshotOwner
}

extension SessionStore {
    /// Cuts the page out of ``accounts()``.
    public func accounts(after cursor: PageCursor?, limit: Int) async throws -> Page<AccountID> {
        try Page(of: await accounts(), after: cursor, limit: limit, name: \.description)
    }
}
