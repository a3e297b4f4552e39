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
    static func select(_ query: RowQuery, in store: String) -> Query {
        let withValues: Int64 = query.needsValues ? 1 : 0
        switch (query.filter, query.limit) {
        case (nil, _) where query.ids.count == 1:
            return Query(
                """
                SELECT id, service, account, kind, version, details, value, epoch FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON r.store = $1::text AND id = $2::bytea WHERE s.store = $1
                """, store, query.ids[0])
        case (.account(let account), nil):
            return Query(
                """
                SELECT r.*, epoch FROM keyberth_stores s LEFT JOIN (
                    SELECT id, service, account, kind, version, details, CASE $5::bigint WHEN 1 THEN value ELSE '' END
                    FROM keyberth_rows WHERE account = $2::bytea AND ($4::bigint = 0 OR kind >= $4)
                        AND id <> ALL ($3::bytea[]) AND store IS NOT DISTINCT FROM $1::text
                    UNION ALL
                    SELECT id, service, account, kind, version, details, value FROM keyberth_rows
                    WHERE store = $1 AND id = ANY ($3)
                ) r ON true WHERE s.store = $1
                """, store, account, ByteArrays(query.ids), Int64(query.lowestKind), withValues)
        case (.service(let service), nil) where query.ids.isEmpty:
            return Query(
                """
                SELECT id, service, account, kind, version, details, CASE $3::bigint WHEN 1 THEN value ELSE '' END, epoch
                FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON service = $2::bytea AND r.store IS NOT DISTINCT FROM $1::text
                WHERE s.store = $1
                """, store, service, withValues)
        // Only this kind has an index.
        case (.kind(4), nil) where query.ids.isEmpty:
            return Query(
                """
                SELECT id, service, account, kind, version, details, CASE $2::bigint WHEN 1 THEN value ELSE '' END, epoch
                FROM keyberth_stores s
                LEFT JOIN keyberth_rows r ON kind = 4 AND r.store IS NOT DISTINCT FROM $1::text WHERE s.store = $1
                """, store, withValues)
        default: return walk(query, in: store)
        }
    }

    /// Any query, by going through the store in the order of the ids.
    private static func walk(_ query: RowQuery, in store: String) -> Query {
        var (service, account, kind): ([UInt8], [UInt8], Int) = ([], [], -1)
        switch query.filter {
        case .service(let hash): service = hash
        case .account(let hash): account = hash
        case .kind(let number): kind = number
        case .all, nil: break
        }
        let limit: Int = query.filter == nil ? 0 : query.limit ?? .max
        return Query(
            """
            SELECT r.*, epoch FROM keyberth_stores s LEFT JOIN (
                (SELECT id, service, account, kind, version, details, CASE $4::bigint WHEN 1 THEN value ELSE '' END
                FROM keyberth_rows WHERE store = $1::text AND id > $2::bytea AND id <> ALL ($8::bytea[])
                    AND ($5::bytea = '' OR service = $5) AND ($6::bytea = '' OR account = $6)
                    AND ($7::bigint < 0 OR kind = $7)
                ORDER BY id LIMIT $3::bigint)
                UNION ALL
                SELECT id, service, account, kind, version, details, value FROM keyberth_rows
                WHERE store = $1 AND id = ANY ($8)
            ) r ON true WHERE s.store = $1 ORDER BY id
            """, store, query.after, Int64(limit), Int64(query.needsValues ? 1 : 0), service, account, Int64(kind),
            ByteArrays(query.ids))
    }

    static func discardStaged(_ ids: [[UInt8]], in store: String) -> Query {
        Query(
            "DELETE FROM keyberth_staged WHERE store = $1::text AND source = ANY ($2::bytea[])", store, ByteArrays(ids))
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
