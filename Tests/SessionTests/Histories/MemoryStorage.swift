import Keyberth
import KeyberthSealing
import KeyberthTesting

/// Sealed rows in memory. A history runs one party at a time, which is what makes the sharing safe.
final class MemoryStorage: EventStorage, @unchecked Sendable {
    let name = "memory"
    let locks: any NamedLocks = InMemoryJournal()
    private var stored: StoredHeader?
    private var table: [[UInt8]: SealedRow] = [:]
    private var headerVersion: UInt64 = 0
    private var versions: [[UInt8]: UInt64] = [:]
    private var log: [StoredEvent] = []

    /// For the processes that cache rows. The history itself reads past every cache.
    func version(ofAccount hash: [UInt8]?) -> UInt64? { headerVersion << 32 | (hash.flatMap { versions[$0] } ?? 0) }

    func header() -> StoredHeader? { stored }

    func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) -> Bool {
        guard stored == old else { return false }
        stored = new
        headerVersion += 1
        return true
    }

    func rows(_ query: RowQuery) -> RowSet {
        let taken = table.values.filter { row in
            switch query.filter {
            case nil: false
            case .all: true
            case .kind(let kind): row.kind == kind
            case .service(let hash): row.service == hash
            case .account(let hash): row.account == hash
            }
        }
        let page = taken.filter { query.after.lexicographicallyPrecedes($0.id) }
            .sorted { $0.id.lexicographicallyPrecedes($1.id) }.prefix(query.limit ?? .max)
        return RowSet(epoch: stored?.epoch, rows: query.ids.compactMap { table[$0] } + page)
    }

    func apply(_ batch: [RowChange], epoch: Int64) -> RowChange.Outcome {
        guard stored?.epoch == epoch else { return .staleEpoch }
        guard batch.allSatisfy({ $0.expectedVersion == nil || $0.expectedVersion == table[$0.id]?.version ?? 0 }) else {
            return .conflict
        }
        for change in batch {
            table[change.id] = change.row
            versions[change.account, default: 0] += 1
        }
        for event in batch.flatMap(\.events) { log.append(StoredEvent(position: Int64(log.count + 1), bytes: event)) }
        return .applied
    }

    func events(from position: Int64, limit: Int) -> [StoredEvent] {
        Array(log.dropFirst(Int(position) - 1).prefix(limit))
    }
    func lastEventPosition() -> Int64 { Int64(log.count) }
    func removeEvents(through position: Int64) throws { throw unused }
    func erase() throws { throw unused }

    func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) throws -> Bool { throw unused }

    private var unused: Violation { Violation(description: "No history does that.") }
}
