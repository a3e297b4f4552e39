extension SecretID {
    /// What a record is for, as far as a backend may learn it.
    package enum Category: Sendable {
        case item
        case snapshot
        /// One that the account's journal entry can name.
        case journaled
        /// A browser session, or what its user and its snapshots need.
        case browser
    }

    package static let snapshotService: String = reservedPrefix + "snapshot"

    package static func snapshot(_ widget: WidgetID) -> SecretID {
        SecretID(reserved: "snapshot", account: widget.description)
    }

    package var category: Category {
        if !isReserved { return .item }
        if service.utf8.starts(with: Self.browserService.utf8) { return .browser }
        return service == Self.snapshotService ? .snapshot : generation == nil ? .item : .journaled
    }

    /// A session's account is a hash of its id.
    package static let browserService: String = reservedPrefix + "browser"

    static func browserUser(_ account: AccountID) -> SecretID {
        SecretID(reserved: "browser-user", account: account.description)
    }

    static func browserOwner(_ generation: Generation) -> SecretID {
        SecretID(reserved: "browser-owner", account: generation.description)
    }

    package var isBrowserSession: Bool { service == Self.browserService }

    /// The generation, if this is the record of a snapshot owner.
    var ownerGeneration: Generation? { service == Self.browserService + "-owner" ? Generation(account) : nil }

    /// The record of a token server's pause, which is only a courtesy.
    package static func pause(_ name: String) -> SecretID { SecretID(reserved: "pause", account: name) }

    package var isFileKey: Bool { service == Self.reservedPrefix + "file-key" }

    /// Whether this is the second copy of a class's file key, by which new files find it.
    package var isCurrentFileKey: Bool { isFileKey && account.hasSuffix("-current") }

    /// Whether this is an item or a file key. Other reserved records are sessions, snapshots, or tied to their store.
    package var travelsAsItem: Bool { !isReserved || isFileKey }

    package var isPause: Bool { service == Self.reservedPrefix + "pause" }
}
