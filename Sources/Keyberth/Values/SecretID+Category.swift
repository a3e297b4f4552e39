extension SecretID {
    /// What a record is for, as far as a backend may learn it.
    package enum Category: Sendable {
        case item
        case snapshot
        /// One that the account's journal entry can name.
        case journaled
    }

    package static let snapshotService: String = reservedPrefix + "snapshot"

    package static func snapshot(_ widget: WidgetID) -> SecretID {
        SecretID(reserved: "snapshot", account: widget.description)
    }

    package var category: Category {
        !isReserved ? .item : service == Self.snapshotService ? .snapshot : generation == nil ? .item : .journaled
    }

    /// The record of a token server's pause, which is only a courtesy.
    package static func pause(_ name: String) -> SecretID { SecretID(reserved: "pause", account: name) }

    package var isFileKey: Bool { service == Self.reservedPrefix + "file-key" }

    /// Whether this is an item or a file key. Other reserved records are sessions, snapshots, or tied to their store.
    package var travelsAsItem: Bool { !isReserved || isFileKey }

    package var isPause: Bool { service == Self.reservedPrefix + "pause" }
}
