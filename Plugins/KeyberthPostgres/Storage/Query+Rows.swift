#if Postgres
import KeyberthSealing

/// The statements that change rows, and the locks that they take.
extension Query {
    static func lockExclusively(_ key: Int64) -> Query { Query("SELECT pg_advisory_xact_lock($1::bigint)", key) }
    static func lockShared(_ key: Int64) -> Query { Query("SELECT pg_advisory_xact_lock_shared($1::bigint)", key) }
    static func tryLock(_ key: Int64) -> Query { Query("SELECT pg_try_advisory_lock($1::bigint)", key) }
    static func unlock(_ key: Int64) -> Query { Query("SELECT pg_advisory_unlock($1::bigint)", key) }
    static func notify(_ store: String) -> Query { Query("SELECT pg_notify('keyberth', $1::text)", store) }

    /// For a transaction that may be lost in a crash of the server.
    static let skipWaitingForDisk: Query = Query("SELECT set_config('synchronous_commit', 'off', true)")

    static func epoch(of store: String) -> Query {
        Query("SELECT epoch FROM keyberth_stores WHERE store = $1::text", store)
    }

    /// It looks each id up by itself. Planned while nothing was staged, `source = ANY` would read all that is.
    static func discardStaged(_ ids: [[UInt8]], in store: String) -> Query {
        Query(
            """
            DELETE FROM keyberth_staged WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM keyberth_staged WHERE store = $1::text AND source = wanted)
                FROM unnest($2::bytea[]) AS wanted))
            """, store, ByteArrays(ids))
    }

    /// It changes or finds one row if the expected version is right, and otherwise none.
    static func apply(_ change: RowChange, in store: String) -> Query {
        guard let row = change.row else {
            guard let expected = change.expectedVersion else {
                return Query("DELETE FROM keyberth_rows WHERE store = $1::text AND id = $2::bytea", store, change.id)
            }
            let sql: StaticString =
                expected == 0
                ? """
                SELECT $3::bigint
                WHERE NOT EXISTS (SELECT FROM keyberth_rows WHERE store = $1::text AND id = $2::bytea)
                """
                : "DELETE FROM keyberth_rows WHERE store = $1::text AND id = $2::bytea AND version = $3::bigint"
            return Query(sql, store, change.id, expected)
        }
        let sql: StaticString =
            change.expectedVersion ?? 0 == 0
            ? """
            INSERT INTO keyberth_rows VALUES ($1, $2, $3, $4, $5::bigint, $6, $7, $8) ON CONFLICT (store, id)
            DO UPDATE SET service = $3, account = $4, kind = $5, version = $6, details = $7, value = $8
            WHERE $9::bigint <> 0
            """
            : """
            UPDATE keyberth_rows SET service = $3, account = $4, kind = $5::bigint, version = $6, details = $7, value = $8
            WHERE store = $1 AND id = $2 AND version = $9
            """
        return Query(
            sql, store, row.id, row.service, row.account, Int64(row.kind), row.version, row.details, row.value,
            change.expectedVersion ?? -1)
    }
}
#endif
