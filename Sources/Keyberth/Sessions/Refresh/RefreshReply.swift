/// What a refresh obtained. Until it is stored, it is the only copy of a rotated token.
struct RefreshReply: Sendable {
    let account: AccountID
    /// The session that was refreshed.
    let before: ActiveSession
    /// The new session, whose `spent` is set.
    let record: SessionRecord
    /// The number under which the journal knows the refresh.
    let attempt: Int
    /// The account as the refresh left it before it called the server, in a store with batches.
    var announced: AccountState?
    /// Whether an earlier try to store it failed.
    var isRetry: Bool = false
    /// What the record holds, once the reply or a newer session is in it. From then on it must not be spooled.
    var saved: AuthSession?
}

/// A reply that rotated the refresh token, and is unusable apart from that.
package struct PartialReply: Error {
    let refreshToken: Secret
    let error: StoreError

    package init(refreshToken: Secret, error: StoreError) {
        self.refreshToken = refreshToken
        self.error = error
    }
}
