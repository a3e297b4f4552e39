#if Vault && SecretService && Postgres
import Keyberth

/// Counts the commits in a private PostgreSQL's write-ahead log for which the client waited for the disk.
///
/// `pg_stat_wal` will not do: it lags by seconds, and includes what the server flushes by itself.
struct CommitRecordCounter: Meter {
    /// With no standby this waits just as `on` does, but it marks each commit record. The backend keeps the setting
    /// wherever it wants a durable commit. It must be run before the store connects.
    static let preparation: String = "ALTER ROLE CURRENT_USER SET synchronous_commit = remote_apply"

    private let connection: PostgresConnection

    init(_ database: Database) throws {
        guard database.isPrivate else {
            throw StoreError(.unsupported, "They are counted only on the benchmark's own server.")
        }
        connection = try database.connect()
        // This connection's own commits are flushed, and not marked.
        try connection.run("SET synchronous_commit = local; CREATE EXTENSION pg_walinspect")
    }

    func measure(_ call: () async throws -> Void) async throws -> Int {
        let start: String = try flushedPosition()
        try await call()
        let count: String? = try connection.run(
            """
            SELECT count(*) FROM pg_get_wal_records_info('\(start)', '\(try flushedPosition())')
            WHERE record_type = 'COMMIT' AND description LIKE '%apply_feedback%'
            """)
        return count.flatMap { Int($0) } ?? 0
    }

    /// Only the flushed part of the log can be read, and only a range that holds a record.
    private func flushedPosition() throws -> String {
        try connection.run("SELECT pg_logical_emit_message(true, 'keyberth-bench', '')") ?? ""
    }
}
#endif
