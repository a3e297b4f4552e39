#if Postgres
import KeyberthSealing

/// The statements on rows. Where one says `IS NOT DISTINCT FROM`, that keeps the planner off the primary key, which
/// would have it read the whole store.
extension Query {
    static func lockExclusively(_ key: Int64) -> Query { Query("SELECT pg_advisory_xact_lock($1::bigint)", key) }
    static func lockShared(_ key: Int64) -> Query { Query("SELECT pg_advisory_xact_lock_shared($1::bigint)", key) }
    static func tryLock(_ key: Int64) -> Query { Query("SELECT pg_try_advisory_lock($1::bigint)", key) }
    static func unlock(_ key: Int64) -> Query { Query("SELECT pg_advisory_unlock($1::bigint)", key) }
    static func notify(_ store: String) -> Query { Query("SELECT pg_notify('keyberth', $1::text)", store) }

    static func epoch(of store: String) -> Query {
        Query("SELECT epoch FROM keyberth_stores WHERE store = $1::text", store)
    }

    /// Each result has a row's seven columns and then the epoch. If no row matches, one result has the epoch alone.
    static func select(_ selection: RowSelection, in store: String) -> Query {
        switch selection {
        case .one(let id):
            Query(
                """
                SELECT id, service, account, kind, version, details, value, epoch FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON r.store = $1::text AND id = $2::bytea WHERE s.store = $1
                """, store, id)
        case .sessions(let account, let fence):
            Query(
                """
                SELECT r.*, epoch FROM keyberth_stores s LEFT JOIN (
                    SELECT id, service, account, kind, version, details, value FROM keyberth_rows
                    WHERE account = $2::bytea AND kind >= 2 AND id <> $3::bytea AND store IS NOT DISTINCT FROM $1::text
                    UNION ALL
                    SELECT id, service, account, kind, version, details, value FROM keyberth_rows
                    WHERE store = $1 AND id = $3
                ) r ON true WHERE s.store = $1
                """, store, account, fence)
        case .account(let account):
            Query(
                """
                SELECT id, service, account, kind, version, details, ''::bytea, epoch FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON account = $2::bytea AND r.store IS NOT DISTINCT FROM $1::text
                WHERE s.store = $1
                """, store, account)
        case .service(let service):
            Query(
                """
                SELECT id, service, account, kind, version, details, ''::bytea, epoch FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON service = $2::bytea AND r.store IS NOT DISTINCT FROM $1::text
                WHERE s.store = $1
                """, store, service)
        case .pending:
            Query(
                """
                SELECT id, service, account, kind, version, details, ''::bytea, epoch FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON kind = 4 AND r.store IS NOT DISTINCT FROM $1::text WHERE s.store = $1
                """, store)
        case .page(let after, let limit, let withValues):
            Query(
                """
                SELECT r.*, epoch FROM keyberth_stores s LEFT JOIN (
                    SELECT id, service, account, kind, version, details, CASE $4::bigint WHEN 1 THEN value ELSE '' END
                    FROM keyberth_rows WHERE store = $1::text AND id > $2::bytea ORDER BY id LIMIT $3::bigint
                ) r ON true WHERE s.store = $1 ORDER BY id
                """, store, after, Int64(limit), Int64(withValues ? 1 : 0))
        }
    }

    /// It changes or finds one row if the expected version is right, and otherwise none.
    static func apply(_ change: RowChange, in store: String) -> Query {
        guard let row = change.row else {
            guard let expected = change.expected else {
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
            change.expected ?? 0 == 0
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
            change.expected ?? -1)
    }
}

extension QueryResult {
    /// The rows in the first seven columns.
    var sealedRows: [SealedRow] {
        (0..<count).compactMap { row in
            guard !isNull(row, 0) else { return nil }
            return SealedRow(
                id: bytes(row, 0), service: bytes(row, 1), account: bytes(row, 2), kind: Int(integer(row, 3)),
                version: integer(row, 4), details: bytes(row, 5), value: bytes(row, 6))
        }
    }
}
#endif
