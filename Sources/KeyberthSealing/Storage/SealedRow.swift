#if Sodium
/// One record as a database holds it. The three hashes are keyed, and have 16 bytes each.
package struct SealedRow: Hashable, Sendable {
    /// What a row is for. It is all that the database learns of it, besides its size and when it is used.
    package enum Kind: Int, Sendable {
        /// A secret item, or one of Keyberth's keys.
        case item = 0
        case snapshot = 1
        /// A session or its spool.
        case session = 2
        case journal = 3
        /// A journal entry with pending work. These must be found without a scan.
        case pendingJournal = 4
    }

    /// The primary key.
    package var id: [UInt8]
    package var service: [UInt8]
    package var account: [UInt8]
    /// A ``Kind``, unless the row is damaged. A write may change it.
    package var kind: Int
    /// Positive, and random at each write.
    package var version: Int64
    /// The names and details, sealed under the metadata key.
    package var details: [UInt8]
    /// The value, sealed under its class key. Empty where a selection leaves values out.
    package var value: [UInt8]

    package init(
        id: [UInt8], service: [UInt8], account: [UInt8], kind: Int, version: Int64, details: [UInt8], value: [UInt8]
    ) {
        self.id = id
        self.service = service
        self.account = account
        self.kind = kind
        self.version = version
        self.details = details
        self.value = value
    }
}

/// Which rows to fetch. Each must be answered from an index, except `page`.
package enum RowSelection: Sendable {
    /// The row with this id, with its value.
    case one(id: [UInt8])
    /// With their values: the row with this `fence` id, and the account's rows of the session and journal kinds.
    case sessions(account: [UInt8], fence: [UInt8])
    /// Without values: the rows with this account hash.
    case account([UInt8])
    /// Without values: the rows with this service hash.
    case service([UInt8])
    /// Without values: the rows of the kind ``SealedRow/Kind/pendingJournal``.
    case pending
    /// Up to `limit` rows whose id is greater than `after`, in the order of their ids.
    case page(after: [UInt8], limit: Int, withValues: Bool)
}

package struct RowSet: Sendable {
    /// The header's epoch, also when no row matched. Nil if the storage has not been made, or was erased.
    package let epoch: Int64?
    package let rows: [SealedRow]

    package init(epoch: Int64?, rows: [SealedRow]) {
        self.epoch = epoch
        self.rows = rows
    }
}

/// An upsert or a removal of one row.
package struct RowChange: Sendable {
    package enum Outcome: Sendable {
        /// The account's stamp just before and just after the change, where the storage has stamps.
        case applied(stamps: (before: ChangeStamp, after: ChangeStamp)?)
        /// The row's version is not the expected one.
        case conflict
        /// The header's epoch is another, or the storage was erased.
        case staleEpoch
    }

    package let id: [UInt8]
    package let account: [UInt8]
    package let kind: SealedRow.Kind
    /// Nil removes the row, which succeeds if there is none and no version is expected.
    package let row: SealedRow?
    /// The version that the row must have; 0 means that it must not exist, and nil that any will do.
    package let expected: Int64?
    /// Whether it changes what snapshots show, although the row is no snapshot.
    var hidesSnapshots: Bool = false

    /// Whether those who watch snapshots must hear of it.
    package var wakesWatchers: Bool { kind == .snapshot || hidesSnapshots }
}
#endif
