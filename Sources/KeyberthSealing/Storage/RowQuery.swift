#if Sodium
/// Which rows to fetch: those with the ``ids``, and those that the ``filter`` takes. One that is both may come twice.
public struct RowQuery: Sendable {
    /// What rows have in common. A storage should find them by an index.
    ///
    /// These cases are final. A new way to narrow a query comes as a hint, such as ``RowQuery/kinds``.
    public enum Filter: Sendable {
        /// This service hash.
        case service([UInt8])
        /// This account hash.
        case account([UInt8])
        /// This kind.
        case kind(Int)
        /// Nothing: it takes every row, and always has a limit.
        case all
    }

    /// The ids of single rows.
    public package(set) var ids: [[UInt8]] = []
    /// Nil takes no further rows.
    public package(set) var filter: Filter?
    /// With a limit, the filter takes only so many rows, in the order of their ids.
    public package(set) var limit: Int?
    /// With a limit, the filter takes only rows whose id is greater than this.
    public package(set) var after: [UInt8] = []
    /// A hint: of the filter's rows, only those of these kinds will be used.
    public package(set) var kinds: ClosedRange<Int>?
    /// A hint: if it is false, each ``SealedRow/value`` may be left empty.
    public package(set) var needsValues: Bool = false
}

/// The answer to a query.
public struct RowSet: Sendable {
    /// The header's epoch.
    public let epoch: Int64?
    /// The rows that matched.
    public let rows: [SealedRow]

    /// `epoch` is the header's, also when no row matched. It is nil if there is no header.
    public init(epoch: Int64?, rows: [SealedRow]) {
        self.epoch = epoch
        self.rows = rows
    }
}
#endif
