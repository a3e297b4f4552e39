#if Postgres
import KeyberthPluginKit

/// Where a store was found: one line of the file that ``KnownPlaces`` keeps.
struct Place: Equatable, Sendable {
    /// A hash of the settings that led there. No password is among them.
    let address: String
    /// The cluster's, database's and table's numbers. A table that is dropped and made again has others.
    let tables: String
    /// The table's file, which TRUNCATE replaces and an erasure does not.
    let file: String
    /// The identity of the store's keys, or 0 if nothing was stored there yet.
    let origin: Int64

    init(on connection: Connection, origin: Int64) throws {
        let found: QueryResult = try connection.run(
            Query(
                """
                SELECT concat(d.oid, '.', stores::oid), concat('f', pg_relation_filenode(stores)),
                    has_function_privilege('pg_control_system()', 'EXECUTE')
                FROM pg_database d, to_regclass('keyberth_stores') AS stores WHERE datname = current_database()
                """))
        // Fresh clusters give out the same numbers, but a hosted server may keep its identity to itself.
        let cluster: String =
            found.integer(0, 2) == 1
            ? try connection.run(Query("SELECT system_identifier::text FROM pg_control_system()")).text(0, 0) : ""
        let settings: [String: String] = connection.address.effectiveSettings()
        let route: [String] = ServerAddress.locating.map { settings[$0] ?? "" } + [connection.address.schema ?? ""]
        address = String(stableHash(route.joined(separator: "\0")), radix: 16)
        tables = "\(cluster).\(found.text(0, 0))"
        file = found.text(0, 1)
        self.origin = origin
    }

    init?(line: Substring) {
        let words: [String] = line.split(separator: " ").map(String.init)
        guard words.count >= 4, let origin = Int64(words[3]) else { return nil }
        (address, tables, file, self.origin) = (words[0], words[1], words[2], origin)
    }

    var line: String { "\(address) \(tables) \(file) \(origin)\n" }

    /// Whether this record explains why there is no store at `now`: it was erased there, or is yet to be made.
    func explainsAbsence(at now: Place) -> Bool {
        (tables == now.tables && file == now.file) || (origin == 0 && address == now.address)
    }
}
#endif
