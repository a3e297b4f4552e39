#if Sodium
public import Keyberth
public import KeyberthSystem

/// A table of sealed rows and one header: all that a database has to provide. It never sees a key or a name.
///
/// One value serves one `context.group`. Every call ends within `context.timeout`, honours cancellation and throws
/// `StoreError`. A change is durable when it returns, and every read that starts later sees it.
public protocol SealedStorage: Sendable {
    /// Names the storage in messages, without any password: "the vault /path" or "the PostgreSQL database".
    var name: String { get }
    /// Locks among all users of the storage.
    var locks: any NamedLocks { get }

    /// The header, or nil if the storage has not been made. Nil reads as a sign-out, so a loss must throw.
    func header() async throws -> StoredHeader?

    /// Replaces the header if it still equals `old`, and says whether it did. Nil stands for a storage that has not
    /// been made, which this call then makes.
    func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) async throws -> Bool

    /// The matching rows and the header's epoch, from one instant.
    func rows(_ query: RowQuery) async throws -> RowSet

    /// Applies all of the changes or none, in one step. No two of them have the same id.
    /// Those of concurrent callers come together, a few hundred at most.
    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome

    /// Puts what `transform` makes of each row in its place, and replaces the header, in one step that no write comes
    /// between. The new rows have other ids. It changes nothing, and returns false, if the header is not `old`.
    /// It may take longer than the time-out.
    func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool

    /// Does a part of the coming ``rewriteAll(from:to:_:)`` ahead, so that writers are kept out only briefly.
    /// It is called until it is complete or makes no progress. It prepares nothing, and returns nil, if the header
    /// is not `old`. By default it does nothing.
    func prepareRewrite(
        from old: StoredHeader, limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws
        -> WorkProgress?

    /// Forgets what ``prepareRewrite(from:limit:_:)`` has done, before a rekey to other keys begins. By default it does
    /// nothing, which suits a storage that prepares nothing, or forgets it whenever its header is replaced.
    func discardPreparedRewrite() async throws

    /// Removes the header and every row, even if they are damaged.
    func erase() async throws

    /// Yields after another machine has applied a change that ``RowChange/isWatched``, or may have.
    /// While the server is away the stream goes on, and it yields each time it has subscribed.
    /// By default there are no signals, which suits a storage of one machine.
    func changeSignals() async throws -> ChangeSignals?

    /// Waits for the calls under way, and gives up its connections and files. Later calls throw `StoreError.closed`.
    /// By default it does nothing.
    func close() async
}

extension SealedStorage {
    /// Does nothing.
    public func prepareRewrite(
        from old: StoredHeader, limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    )
        async throws -> WorkProgress?
    { WorkProgress(completed: 0, total: 0) }

    /// Does nothing.
    public func discardPreparedRewrite() async throws {}

    /// Returns nil.
    public func changeSignals() async throws -> ChangeSignals? { nil }

    /// Does nothing.
    public func close() async {}
}

/// A store's wrapped keys.
public struct StoredHeader: Hashable, Sendable {
    /// The identity of the keys that the rows are sealed under. It is positive, and changes only at a rekey.
    public let epoch: Int64
    /// What to store with it.
    public let bytes: [UInt8]

    /// Makes a header from what was stored.
    public init(epoch: Int64, bytes: [UInt8]) {
        self.epoch = epoch
        self.bytes = bytes
    }
}
#endif
