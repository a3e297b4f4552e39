#if Vault && SecretService && Postgres
import Keyberth

/// Sessions or snapshots behind their public protocol, as numbered items. Only the protocol's call is timed.
enum Shelf: Sendable {
    /// How long a call took, and whether the store refused it.
    struct Timing {
        let nanoseconds: Int
        let isRefusal: Bool
    }

    case sessions(any SessionStore)
    case snapshots(any WidgetSnapshotStore)

    /// How many callers fill a database at once, so that they can share commits.
    static let fillWidth: Int = 64

    var name: String { if case .sessions = self { "sessions" } else { "snapshots" } }

    /// Reads an item and has `check` judge what was found, unless the store refused.
    func read(_ item: Int, check: (String?) throws -> Void) async throws -> Timing {
        let outcome: ReadOutcome<String?>
        let nanoseconds: Int
        switch self {
        case .sessions(let store):
            let account: AccountID = try AccountID("item-\(item)")
            let watch: Stopwatch = Stopwatch()
            let read: ReadOutcome<AuthSession> = try await store.read(account)
            nanoseconds = watch.nanoseconds
            outcome = read.map { $0.accessToken.revealText() }
        case .snapshots(let store):
            let widget: WidgetID = try WidgetID("item-\(item)")
            let watch: Stopwatch = Stopwatch()
            let read: ReadOutcome<WidgetSnapshot> = try await store.read(widget)
            nanoseconds = watch.nanoseconds
            outcome = read.map(\.json.string)
        }
        if case .temporarilyUnavailable = outcome { return Timing(nanoseconds: nanoseconds, isRefusal: true) }
        try check(try outcome.get() ?? nil)
        return Timing(nanoseconds: nanoseconds, isRefusal: false)
    }

    func read(_ expected: Payload) async throws -> Timing { try await read(expected.item, check: expected.check) }

    func write(_ payload: Payload) async throws -> Timing {
        switch self {
        case .sessions(let store):
            let (account, session): (AccountID, AuthSession) = (
                try AccountID("item-\(payload.item)"), AuthSession(accessToken: Secret(payload.text))
            )
            return try await Self.time { try await store.save(session, for: account) }
        case .snapshots(let store):
            let (widget, snapshot): (WidgetID, WidgetSnapshot) = (
                try WidgetID("item-\(payload.item)"), try WidgetSnapshot(content: payload.text)
            )
            return try await Self.time { try await store.publish(snapshot, to: widget) }
        }
    }

    func remove(_ item: Int) async throws -> Timing {
        let (account, widget): (AccountID, WidgetID) = (try AccountID("item-\(item)"), try WidgetID("item-\(item)"))
        return try await Self.time {
            switch self {
            case .sessions(let store): try await store.remove(account)
            case .snapshots(let store): try await store.remove(widget)
            }
        }
    }

    /// Writes the items in order, and returns how far it came: all the way, unless `limit` ran out.
    @discardableResult
    func fill(_ items: Range<Int>, width: Int = 4, within limit: Duration? = nil, progress: String? = nil) async throws
        -> Int
    {
        try await concurrently(items, width: width, within: limit, progress: progress) {
            _ = try await write(Payload(item: $0)).accepted()
        }
    }

    private static func time(_ call: () async throws -> Void) async throws -> Timing {
        let watch: Stopwatch = Stopwatch()
        do {
            try await call()
            return Timing(nanoseconds: watch.nanoseconds, isRefusal: false)
        } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
            return Timing(nanoseconds: watch.nanoseconds, isRefusal: true)
        }
    }
}

extension Shelf.Timing {
    /// The time of a call that had no reason to be refused.
    func accepted() throws -> Int {
        guard !isRefusal else { throw StoreError(.unreachable, "The store refused a call while it was unlocked.") }
        return nanoseconds
    }
}
#endif
