#if Postgres
import Keyberth
import KeyberthSealing

/// A staged row counts only while its source has the version that it was made from, so staging blocks no writer.
extension PostgresStorage {
    private static let batchSize: Int = 200

    func prepareRewrite(
        from old: StoredHeader, limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws
        -> WorkProgress?
    {
        try await pool.write { [self] connection in
            guard try Schema.exists(on: connection) else { return WorkProgress(completed: 0, total: 0) }
            let last: [UInt8] = try connection.run([
                .begin, .lockShared(gate),
                Query(
                    "SELECT (SELECT source FROM keyberth_staged WHERE store = $1 ORDER BY source DESC LIMIT 1)", store),
            ])[2].bytes(0, 0)
            // A rekey that has lost its lease must not put rows among those of the next one.
            guard try header(on: connection) == old else {
                return try connection.rollBack(answering: nil)
            }
            // Going on from the last staged row, and from the last count, spares each batch a walk over the store.
            let batch: [SealedRow] = try stage(after: last, limit: limit, on: connection, transform)
            let left: Int = limit - batch.count
            let isDone: Bool = try left > 0 && stage(after: [], limit: left, on: connection, transform).count < left
            var progress: WorkProgress
            if left == 0, let known = lastBatch.withLock({ $0 }), known.end == last,
                known.progress.completed + limit < known.progress.total
            {
                progress = WorkProgress(completed: known.progress.completed + limit, total: known.progress.total)
            } else {
                progress = try count(on: connection)
            }
            if isDone { progress = WorkProgress(completed: progress.total, total: progress.total) }
            try connection.commit()
            lastBatch.withLock { $0 = batch.last.map { ($0.id, progress) } }
            return progress
        }
    }

    func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool {
        try await withWholeStore { [self] connection in
            guard try header(on: connection) == old else { return try connection.rollBack(answering: false) }
            var after: [UInt8] = []
            while let last = try stage(after: after, limit: Self.batchSize, on: connection, transform).last {
                after = last.id
            }
            try connection.run(
                [
                    Query(
                        """
                        DELETE FROM keyberth_staged s WHERE store = $1::text
                        AND (SELECT version FROM keyberth_rows r WHERE r.store = $1 AND r.id = s.source) IS NULL
                        """, store),
                    Query("DELETE FROM keyberth_rows WHERE store = $1", store),
                    Query(
                        """
                        INSERT INTO keyberth_rows SELECT store, id, service, account, kind, version, details, value
                        FROM keyberth_staged WHERE store = $1
                        """, store),
                ] + replacingHeader(with: new))
            try connection.commit()
            return true
        }
    }

    private func count(on connection: Connection) throws -> WorkProgress {
        let counts: QueryResult = try connection.run(
            Query(
                """
                SELECT (SELECT count(*) FROM keyberth_staged WHERE store = $1::text), count(*)
                FROM keyberth_rows WHERE store = $1
                """, store))
        let total: Int = Int(counts.integer(0, 1))
        return WorkProgress(completed: min(total, Int(counts.integer(0, 0))), total: total)
    }

    /// Stages the next rows that have no valid copy, and returns them as they were.
    private func stage(
        after: [UInt8], limit: Int, on connection: Connection, _ transform: (SealedRow) throws -> SealedRow
    ) throws -> [SealedRow] {
        let rows: [SealedRow] = try connection.run(
            Query(
                """
                SELECT id, service, account, kind, version, details, value FROM keyberth_rows r
                WHERE store = $1::text AND id > $2 AND version IS DISTINCT FROM
                    (SELECT source_version FROM keyberth_staged s WHERE s.store = $1 AND s.source = r.id)
                ORDER BY id LIMIT $3
                """, store, after, Int64(limit))
        ).sealedRows
        try connection.run(
            rows.map { source in
                let row: SealedRow = try transform(source)
                return Query(
                    """
                    INSERT INTO keyberth_staged VALUES ($1, $2, $3, $4, $5::bigint, $6, $7, $8, $9, $10)
                    ON CONFLICT (store, source) DO UPDATE SET id = $2, service = $3, account = $4, kind = $5,
                        version = $6, details = $7, value = $8, source_version = $10
                    """, store, row.id, row.service, row.account, Int64(row.kind), row.version, row.details, row.value,
                    source.id, source.version)
            })
        return rows
    }
}
#endif
