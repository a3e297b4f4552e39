/// Work that is written in the journal and could not be done yet.
public struct PendingWork: Hashable, Sendable {
    /// What is left to do. Later releases may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// The account's snapshots are to be replaced with signed-out ones.
        public static let snapshots: Kind = Kind(description: "snapshots")
        /// The server is to be asked to revoke the credential.
        public static let revocation: Kind = Kind(description: "revocation")
        /// The credential is to be deleted from the store. No API returns it meanwhile.
        public static let deletion: Kind = Kind(description: "deletion")
        /// A token that was refreshed while the store was locked or failing is to be moved into the session.
        public static let adoption: Kind = Kind(description: "adoption")
    }

    /// What is left to do.
    public let kind: Kind
    /// Whose it is.
    public let account: AccountID
    /// What stood in the way at the last try.
    public let obstacle: StoreError

    init(_ kind: Kind, of account: AccountID, because error: any Error) {
        self.kind = kind
        self.account = account
        obstacle = StoreError(describing: error)
    }
}
