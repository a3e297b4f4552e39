#if Postgres
import Keyberth

/// The tables of release 1.0.0 lack the index by kind. Everything works without it, but slowly.
extension PostgresStorage: ExaminableStore {
    /// Tries once in each process. Writers wait while it is built, so a large table is left to its owner.
    func addKindIndexIfMissing() async {
        guard !hasTriedKindIndex.exchange(true, ordering: .relaxed) else { return }
        try? await pool.write { connection in
            guard try Self.kindIndex(on: connection) == (isMissing: true, mayBeMade: true) else { return }
            try connection.run([.begin, Query("SELECT set_config('lock_timeout', '1s', true)")])
            try connection.run(Schema.kindIndex)
            try connection.commit()
        }
    }

    func examine() async -> [Finding] {
        guard (try? await pool.read { try Self.kindIndex(on: $0).isMissing }) == true else { return [] }
        return [
            Finding(
                .warning, "indexes", "An index is missing, so sign-outs and listings go through the whole store.",
                remedy: "As the tables' owner, run: \(Schema.kindIndex.sql)")
        ]
    }

    private static func kindIndex(on connection: Connection) throws -> (isMissing: Bool, mayBeMade: Bool) {
        guard try Schema.exists(on: connection) else { return (false, false) }
        let result: QueryResult = try connection.run(
            Query(
                """
                SELECT to_regclass('keyberth_rows_kind') IS NULL,
                    pg_has_role(relowner, 'USAGE') AND pg_relation_size(oid) < 256 * 1024 * 1024
                FROM pg_class WHERE oid = 'keyberth_rows'::regclass
                """))
        return (result.integer(0, 0) == 1, result.integer(0, 1) == 1)
    }
}
#endif
