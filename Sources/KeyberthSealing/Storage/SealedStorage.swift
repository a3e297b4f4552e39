#if Sodium
package import Keyberth

/// A table of sealed rows and one header: all that SQLite or PostgreSQL has to provide. It never sees a key or a name.
///
/// Every call has a deadline, honours cancellation and throws `StoreError`. A write is durable when it returns.
package protocol SealedStorage: Sendable {
    /// Names the storage in messages, without any password: "the vault /path" or "the PostgreSQL database".
    var name: String { get }
    /// Locks among all users of the storage.
    var locks: any NamedLocks { get }

    /// The header, or nil if the storage has not been made. It makes nothing.
    func header() async throws -> StoredHeader?

    /// Makes the storage with this header, and says whether it did. If a rival was first, it changes nothing.
    func create(_ header: StoredHeader) async throws -> Bool

    /// Replaces the header if it still equals `old`, and says whether it did. The epoch stays the same.
    func replaceHeader(_ old: StoredHeader, with new: StoredHeader) async throws -> Bool

    /// The matching rows and the header's epoch, from one instant.
    func rows(_ selection: RowSelection) async throws -> RowSet

    /// Applies the change in one transaction, unless the header's epoch is not `epoch`.
    func apply(_ change: RowChange, epoch: Int64) async throws -> RowChange.Outcome

    /// Re-encrypts up to `limit` rows that have no staged copy yet, and stages the results in one transaction.
    /// A later change to a row discards its staged copy. Returns how many rows are staged, and how many there are.
    func stageRotation(limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow) async throws
        -> WorkProgress

    /// In one transaction that keeps writers out: stages what is left, puts the staged rows in place of all rows, and
    /// replaces the header. Returns false, and changes nothing, if the header no longer equals `old`.
    func finishRotation(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool

    /// Removes the header and every row, even if they are damaged.
    func erase() async throws

    /// A stamp that changes before any row with this account hash does, or the header. It waits for no lock.
    /// Nil if there is none to be had, and nothing may be cached: a shared database always answers nil.
    func changeStamp(forAccount hash: [UInt8]) -> ChangeStamp?

    /// Whether both stamps still stand. Every session read asks, and one look at the storage can answer for both.
    func areCurrent(_ first: AccountStamp, _ second: AccountStamp) -> Bool

    /// Yields after another machine made a change that ``RowChange/wakesWatchers``, or may have.
    /// Nil for local storage.
    func snapshotSignals() async throws -> Signals?

    /// Tells which store has answered: `origin` stays the same through every rekey. Throws if another was expected.
    func recognize(origin: Int64) async throws

    /// Lets ``header()`` answer nil, although this machine has used the store elsewhere.
    func allowRelocation()

    /// Records that the configured place is the right one, even if nothing is stored there.
    func finishRelocation() async throws
}

package typealias AccountStamp = (hash: [UInt8], stamp: ChangeStamp)

extension SealedStorage {
    package func areCurrent(_ first: AccountStamp, _ second: AccountStamp) -> Bool {
        changeStamp(forAccount: first.hash) == first.stamp && changeStamp(forAccount: second.hash) == second.stamp
    }

    // Storage in the app's own folder has no other place to be.
    package func recognize(origin: Int64) async throws {}
    package func allowRelocation() {}
    package func finishRelocation() async throws {}
}

package struct StoredHeader: Hashable, Sendable {
    /// The identity of the keys that the rows are sealed under. It is positive, and changes only at a rekey.
    package let epoch: Int64
    package let bytes: [UInt8]

    package init(epoch: Int64, bytes: [UInt8]) {
        self.epoch = epoch
        self.bytes = bytes
    }
}

package struct ChangeStamp: Hashable, Sendable {
    /// Moves when the header does.
    package let whole: UInt64
    package let bucket: UInt64

    package init(whole: UInt64, bucket: UInt64) {
        self.whole = whole
        self.bucket = bucket
    }
}
#endif
