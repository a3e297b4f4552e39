#if Postgres
import Keyberth

/// The tables, which every app and access group in a database shares.
enum Schema {
    private static let version: Int64 = 1
    private static let tableCount: Int = 4

    /// The kinds of items and snapshots. Their index is no part of the format: the server keeps it up for every release.
    static let indexedKinds: [Int] = [0, 1, 256, 257]
    static let kindIndex: Query = Query(
        "CREATE INDEX IF NOT EXISTS keyberth_rows_kind ON keyberth_rows (store, kind, id) WHERE kind IN (0, 1, 256, 257)"
    )

    private static let definition: [Query] = [
        Query("CREATE TABLE keyberth_schema (version integer PRIMARY KEY)"),
        Query("INSERT INTO keyberth_schema VALUES ($1::bigint)", version),
        Query(
            """
            CREATE TABLE keyberth_stores (store text COLLATE "C" PRIMARY KEY, epoch bigint NOT NULL, header bytea NOT NULL)
            """),
        Query(
            """
            CREATE TABLE keyberth_rows (
                store text COLLATE "C", id bytea, service bytea NOT NULL, account bytea NOT NULL, kind smallint NOT NULL,
                version bigint NOT NULL, details bytea NOT NULL, value bytea NOT NULL, PRIMARY KEY (store, id))
            """),
        Query("CREATE INDEX keyberth_rows_account ON keyberth_rows (account)"),
        Query("CREATE INDEX keyberth_rows_service ON keyberth_rows (service)"),
        Query("CREATE INDEX keyberth_rows_pending ON keyberth_rows (kind) WHERE kind = 4"),
        kindIndex,
        Query(
            """
            CREATE TABLE keyberth_staged (
                LIKE keyberth_rows, source bytea, source_version bigint NOT NULL, PRIMARY KEY (store, source))
            """),
    ]

    /// Whether the tables exist. Throws if only some do, or if they are a later release's.
    static func exists(on connection: Connection) throws -> Bool {
        if connection.hasSchema { return true }
        // Unlike to_regclass, this sees tables that a rival made while this transaction waited for its lock.
        let tables: QueryResult = try connection.run(
            Query(
                """
                SELECT relname = 'keyberth_schema' FROM pg_class
                WHERE relname IN ('keyberth_schema', 'keyberth_stores', 'keyberth_rows', 'keyberth_staged')
                    AND pg_table_is_visible(oid)
                ORDER BY 1 DESC
                """))
        if tables.count == 0 { return false }
        let stored: Int64 =
            tables.integer(0, 0) == 1
            ? try connection.run(Query("SELECT max(version) FROM keyberth_schema")).integer(0, 0) : 0
        if stored > version { throw StoreError.newerFormat("PostgreSQL schema", version: Int(stored)) }
        guard stored == version, tables.count == tableCount else {
            throw StoreError(.damaged, "Some of Keyberth's tables in PostgreSQL are gone. Restore them from a backup.")
        }
        connection.hasSchema = true
        return true
    }

    /// Makes the tables if they are missing, in a transaction of its own.
    static func prepare(for store: String, on connection: Connection) throws {
        if try exists(on: connection) { return }
        try checkNotHidden(store, on: connection)
        try connection.run(.begin)
        try make(on: connection)
        try connection.commit()
    }

    /// Makes the tables if they are missing. It needs a transaction, and keeps rivals out until that ends.
    static func make(on connection: Connection) throws {
        if try exists(on: connection) { return }
        try connection.run(.lockExclusively(Lease.key("schema", in: "")))
        if try exists(on: connection) { return }
        for query in definition { try connection.run(query) }
    }
}
#endif
