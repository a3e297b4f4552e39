extension SecretID {
    /// What a record is for, as far as a backend may learn it.
    package enum Category {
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
}
