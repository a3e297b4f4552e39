#if Postgres
import Keyberth
import KeyberthPluginKit

extension Schema {
    /// Throws if the store is, or may be, in tables that the role's search path does not lead to.
    /// It must run outside a transaction.
    static func checkNotHidden(_ store: String, on connection: Connection) throws {
        if let schema = connection.address.schema {
            guard try connection.run(Query("SELECT current_schema()")).isNull(0, 0) else { return }
            throw StoreError(
                .configuration,
                "The schema \(PlainText.quoted(schema)) does not exist in this PostgreSQL database, or the role may not "
                    + "use it. Correct the option schema, or grant USAGE.")
        }
        let tables: QueryResult = try connection.run(
            Query(
                """
                SELECT nspname, pg_table_is_visible(c.oid),
                    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
                FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                WHERE relname = 'keyberth_stores' AND relkind IN ('r', 'p') AND relpersistence <> 't' ORDER BY 3 DESC, 1
                """))
        let hidden: [Int] = (0..<tables.count).filter { tables.integer($0, 1) == 0 }
        for row in hidden {
            let schema: String = tables.text(row, 0)
            if tables.integer(row, 2) == 1 {
                guard try holds(store, in: schema, on: connection) else { continue }
                throw StoreError(
                    .configuration,
                    "The records of \(PlainText.quoted(store)) are in the PostgreSQL schema \(PlainText.quoted(schema)), which "
                        + "the role's search_path does not lead to. Set the option schema, or the search_path, to it.")
            }
            // A role that has tables of its own has nothing to do with those that it may not read.
            guard hidden.count == tables.count else { continue }
            throw StoreError(
                .configuration,
                "Keyberth's tables are in the PostgreSQL schema \(PlainText.quoted(schema)), which the role may not read. "
                    + "Grant it the schema and its tables, and put that on its search_path. "
                    + "To make separate tables, name their schema in the option schema.")
        }
    }

    private static func holds(_ store: String, in schema: String, on connection: Connection) throws -> Bool {
        // A statement is prepared before its round trip, so the path must be set in an earlier one.
        try connection.run([.begin, Query("SELECT set_config('search_path', quote_ident($1::text), true)", schema)])
        return try connection.rollBack(answering: try connection.run(.epoch(of: store)).count > 0)
    }
}
#endif
