#if Postgres
import Keyberth
import KeyberthPluginKit
import KeyberthSealing
import Synchronization

/// One access group's sealed rows in a PostgreSQL database.
///
/// A write holds the store's gate shared, and reads the epoch after taking it. Whatever changes the header holds the
/// gate exclusively. So no write commits under keys that a rekey has replaced, and readers wait for nobody.
final class PostgresStorage: SealedStorage {
    let name: String = "the PostgreSQL database"
    let locks: any NamedLocks

    let store: String
    let gate: Int64
    let timeout: Duration
    let pool: ConnectionPool
    /// Where this process's last batch of a rekey ended, and how far that was.
    let lastBatch: Mutex<(end: [UInt8], progress: WorkProgress)?> = Mutex(nil)
    let places: KnownPlaces
    let hasTriedKindIndex: Atomic<Bool> = Atomic(false)
    private let leases: LeaseKeeper
    private let listener: Listener

    /// It only checks the settings. The first call connects.
    init(_ context: BackendContext) throws {
        try context.settings.checkOptions(known: ["poolSize", "poolMode", "schema"])
        guard let size = Int(context.settings.options["poolSize"] ?? "8"), (1...100).contains(size) else {
            throw StoreError(.configuration, "The option poolSize must be a whole number from 1 to 100.")
        }
        store = context.group
        timeout = context.timeout
        gate = Lease.key("gate", in: store)
        let address: ServerAddress = try ServerAddress(context)
        pool = ConnectionPool(to: address, size: size, timeout: timeout)
        places = KnownPlaces(context)
        leases = LeaseKeeper(to: address, store: store, places: places, timeout: timeout)
        locks = LeasedLocks(leases, store: store, timeout: timeout)
        listener = Listener(to: address, store: store, timeout: timeout)
    }

    func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) async throws -> Bool {
        try await pool.write { [self] connection in
            try connection.run(.begin)
            if old == nil { try Schema.make(on: connection) }
            try connection.run(.lockExclusively(gate))
            guard try header(on: connection) == old else { return try connection.rollBack(answering: false) }
            let insertion: Query = Query("INSERT INTO keyberth_stores VALUES ($1, $2, $3)", store, new.epoch, new.bytes)
            try connection.run(old == nil ? [insertion] : replacingHeader(with: new))
            try connection.commit()
            return true
        }
    }

    func rows(_ query: RowQuery) async throws -> RowSet {
        try Task.checkCancellation()
        let select: Query = .select(query, in: store)
        if query.isShort, let rows = pool.readAtOnce({ try $0.selectAtOnce(select)?.rowSet }) { return rows }
        return try await pool.read { [self] connection in
            guard try Schema.exists(on: connection) else { return RowSet(epoch: nil, rows: []) }
            if let rows = try connection.select(select).rowSet { return rows }
            // This throws if the header was lost and the rows were not.
            _ = try header(on: connection)
            return RowSet(epoch: nil, rows: [])
        }
    }

    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        await addKindIndexIfMissing()
        let isDurable: Bool = !batch.allSatisfy(\.mayBeLost)
        // Batches that lock their rows in one order cannot deadlock.
        let changes: [RowChange] = batch.sorted { $0.id.lexicographicallyPrecedes($1.id) }
        var queries: [Query] = [.begin, .lockShared(gate), .epoch(of: store)] + changes.map { .apply($0, in: store) }
        queries.append(.discardStaged(changes.map(\.id), in: store))
        if case let events = batch.flatMap(\.events), !events.isEmpty { queries.append(adding(events)) }
        if batch.contains(where: \.isWatched) { queries.append(.notify(store)) }
        if !isDurable { queries.append(.skipWaitingForDisk) }
        return try await pool.write { [leases, queries] connection in
            guard try Schema.exists(on: connection) else { return .staleEpoch }
            let recent: [Lease] = leases.held.notDurable
            let results: [QueryResult] = try connection.run(
                recent.isEmpty ? queries : queries + [leases.table.tickets(for: recent)])
            guard results[2].count == 1, results[2].integer(0, 0) == epoch else {
                return try connection.rollBack(answering: .staleEpoch)
            }
            guard zip(changes, results.dropFirst(3)).allSatisfy({ $0.expectedVersion == nil || $1.changed == 1 }) else {
                return try connection.rollBack(answering: .conflict)
            }
            if !recent.isEmpty { try leases.held.check(recent, against: results[queries.count]) }
            try connection.commit()
            // A removal that found nothing has waited for no disk.
            if isDurable, changes.contains(where: { $0.row != nil }) { leases.held.markDurable(recent) }
            return .applied
        }
    }

    func erase() async throws {
        try await pool.read { [store] connection in
            if try !Schema.exists(on: connection) { try Schema.checkNotHidden(store, on: connection) }
        }
        try await withWholeStore { [self] connection in
            guard try Schema.exists(on: connection) else { return try connection.rollBack(answering: ()) }
            try connection.run([
                Query("DELETE FROM keyberth_rows WHERE store = $1", store),
                Query(
                    "DELETE FROM keyberth_staged WHERE store IN ($1::text, $2::text, $3::text, $4::text)", store,
                    leases.table.name, newEvents, eventLog),
                Query("DELETE FROM keyberth_stores WHERE store = $1", store), .notify(store),
            ])
            try connection.commit()
        }
        try await BlockingQueue("the data folder").perform(within: timeout) { [places] _ in try places.forget() }
    }

    func changeSignals() -> ChangeSignals? { listener.signals() }

    func close() async {
        listener.close()
        await pool.close()
        await leases.close()
    }

    func header(on connection: Connection) throws -> StoredHeader? {
        guard try Schema.exists(on: connection) else { return nil }
        let result: QueryResult = try connection.run(
            Query(
                """
                SELECT epoch, header, EXISTS (SELECT FROM keyberth_rows WHERE store = $1::text)
                FROM (SELECT) AS one LEFT JOIN keyberth_stores ON store = $1
                """, store))
        if !result.isNull(0, 0) { return StoredHeader(epoch: result.integer(0, 0), bytes: result.bytes(0, 1)) }
        guard result.integer(0, 2) == 0 else {
            throw StoreError(
                .damaged,
                "The PostgreSQL database holds records of \(PlainText.quoted(store)), but their keys are gone from "
                    + "keyberth_stores. Restore that table from a backup. If they are the app's own, and not a shared "
                    + "access group's, `keyberth erase --yes` starts afresh, in every backend of the app.")
        }
        return nil
    }

    /// The staged rows go too, because the new header may name other keys to rotate to.
    func replacingHeader(with new: StoredHeader) -> [Query] {
        [
            Query("UPDATE keyberth_stores SET epoch = $2, header = $3 WHERE store = $1", store, new.epoch, new.bytes),
            Query("DELETE FROM keyberth_staged WHERE store = $1", store),
        ]
    }

    /// Begins a transaction that keeps writers out, and that has a millisecond more for each row.
    func withWholeStore<Value: Sendable>(_ work: @escaping @Sendable (Connection) throws -> Value) async throws -> Value
    {
        let rows: Int64 = try await pool.read { [store] connection in
            guard try Schema.exists(on: connection) else { return 0 }
            return try connection.run(Query("SELECT count(*) FROM keyberth_rows WHERE store = $1", store)).integer(0, 0)
        }
        let longer: Duration = timeout + .milliseconds(rows)
        return try await pool.write(within: longer) { [gate] connection in
            try connection.run([
                .begin, Query("SELECT set_config('statement_timeout', $1, true)", longer.serverSetting),
                .lockExclusively(gate),
            ])
            return try work(connection)
        }
    }
}

extension Connection {
    func rollBack<Value>(answering value: Value) throws -> Value {
        try run(Query("ROLLBACK"))
        return value
    }
}
#endif
