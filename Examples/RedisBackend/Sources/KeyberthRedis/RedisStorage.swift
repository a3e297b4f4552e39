import Keyberth
import KeyberthPluginKit
import KeyberthSealing
import Synchronization

/// One access group's sealed rows in Redis.
final class RedisStorage: RelocatableStorage {
    let name: String = "the Redis database"
    var locks: any NamedLocks { channels }
    private let client: Client
    private let channels: Channels
    private let places: KnownPlaces
    private let isRelocating: Atomic<Bool> = Atomic(false)

    init(_ context: BackendContext) throws {
        client = try Client(context)
        channels = Channels(client: client, prefix: "keyberth:\(context.group):")
        places = KnownPlaces(context: context)
    }

    func header() async throws -> StoredHeader? { try await locate().header }

    func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) async throws -> Bool {
        try await write("replace", (old?.fields ?? [[], []]) + new.fields + [.randomName]) == .applied
    }

    func rows(_ query: RowQuery) async throws -> RowSet {
        let prefix: Bytes =
            switch query.filter {
            case .service(let hash): Bytes("s") + hash
            case .account(let hash): Bytes("a") + hash
            case .kind(let kind): Bytes("k") + Bytes(number: Int64(kind))
            case .all: Bytes("*")
            case nil: []
            }
        let range: [Bytes] = [prefix, query.after, Bytes("\(query.limit ?? -1)")]
        let reply: [Bytes] = try await run("rows", range + [Bytes("\(query.needsValues)")] + query.ids)
        return RowSet(epoch: Int64(reply[0].text), rows: try reply.rows())
    }

    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        var arguments: [Bytes] = [Bytes("\(epoch)"), Bytes("\(batch.contains(where: \.isWatched))")]
        for change in batch {
            arguments +=
                (change.row?.fields ?? [change.id, [], []]) + [change.expectedVersion.map(Bytes.init(number:)) ?? []]
        }
        return try await write("apply", arguments)
    }

    func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool {
        guard let held = try await locks.lock("rewrite", waiting: client.timeout) else { throw StoreError.rekeying }
        defer { withExtendedLifetime(held) {} }  // Dropping it closes its connection, whichever way this ends.
        let owner: Bytes = .randomName
        var outcome: RowChange.Outcome = try await write("begin", old.fields + new.fields + [owner])
        var after: Bytes = []
        while outcome == .applied {
            let page: [SealedRow] = try await run("rows", [Bytes("*"), after, Bytes("32"), Bytes("true")]).rows()
            guard let last = page.last else { return try await write("swap", [owner]) == .applied }
            (outcome, after) = (try await write("stage", [owner] + page.map(transform).flatMap(\.fields)), last.id)
        }
        return false
    }

    func erase() async throws {
        _ = try await write("erase", [])
        try await places.forget()
    }

    func changeSignals() -> ChangeSignals? { channels.signals() }

    func recognize(identity: Int64) async throws {
        if identity == 0 { _ = try await write("claim", [.randomName]) }
        try await places.all(adding: locate().place)
    }

    func allowRelocation() { isRelocating.store(true, ordering: .relaxed) }

    private func locate() async throws -> (place: Bytes, header: StoredHeader?) {
        // The file is read first: another process may make the store, and record it, in between.
        let (known, reply): ([Bytes], [Bytes]) = try await (places.all(), run("header", []))
        guard known.isEmpty || known.contains(reply[0]) || isRelocating.load(ordering: .relaxed) else {
            let remedy: String = "Check the url, or restore its data. To start afresh, delete \(places.path)."
            throw StoreError(.damaged, "This Redis was flushed, or is not the one that this machine used. \(remedy)")
        }
        return (reply[0], reply[1].isEmpty ? nil : StoredHeader(epoch: Int64(reply[1].text) ?? 0, bytes: reply[2]))
    }

    /// Only a write that was told to wait is sent again, because that one is known to have changed nothing.
    private func write(_ operation: String, _ arguments: [Bytes]) async throws -> RowChange.Outcome {
        let outcomes: [String: RowChange.Outcome] = ["done": .applied, "conflict": .conflict, "stale": .staleEpoch]
        let deadline: Deadline = Deadline(after: client.timeout)
        let outcome: RowChange.Outcome? = try await deadline.poll(pausing: .milliseconds(2) ... .milliseconds(50)) {
            if deadline.hasPassed { return nil }
            return outcomes[try await StoreError.writing { try await run(operation, arguments, deadline) }[0].text]
        }
        if let outcome { return outcome } else { throw StoreError.rekeying }
    }

    private func run(_ operation: String, _ arguments: [Bytes], _ deadline: Deadline? = nil) async throws -> [Bytes] {
        let names: [String] = ["rows", "index", "new-rows", "new-index", "lock:rewrite", "changes"]
        let words: [String] = ["EVAL", script, "4"] + names.map { channels.prefix + $0 } + [operation]
        return try await client.send(words, arguments, until: deadline)
    }
}
