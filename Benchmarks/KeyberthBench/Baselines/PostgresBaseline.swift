#if Vault && SecretService && Postgres
/// One table of sealed values, through prepared statements with binary results on one libpq connection.
final class PostgresBaseline: TableBaseline {
    private let connection: PostgresConnection

    init(in database: Database, items: Int) throws {
        connection = try database.connect()
        let table: String = "\(database.schema).baseline"
        // The backend does the same, so both sides are equally durable on any server.
        try connection.run(
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'")
        try connection.run("CREATE TABLE \(table) (name text PRIMARY KEY, value bytea NOT NULL)")
        try connection.prepare(
            "write", as: "INSERT INTO \(table) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value")
        try connection.run("BEGIN")
        for item in 0..<items {
            try Task.checkCancellation()
            _ = try write(Payload(item: item))
        }
        try connection.run("COMMIT; ANALYZE \(table)")
        try connection.prepare("read", as: "SELECT value FROM \(table) WHERE name = $1")
    }

    func read(_ expected: Payload) throws -> Int {
        let name: String = "item-\(expected.item)"
        let watch: Stopwatch = Stopwatch()
        let value: [UInt8]? = try connection.run(prepared: "read", key: name) {
            BaselineCipher.open($0.baseAddress, count: $0.count)
        }
        let nanoseconds: Int = watch.nanoseconds
        try expected.check(value.map { String(decoding: $0, as: UTF8.self) })
        return nanoseconds
    }

    /// Only the upsert is timed, not the sealing.
    func write(_ payload: Payload) throws -> Int {
        let (name, sealed): (String, [UInt8]) = ("item-\(payload.item)", BaselineCipher.seal(Array(payload.text.utf8)))
        let watch: Stopwatch = Stopwatch()
        try connection.run(prepared: "write", key: name, value: sealed) { _ in }
        return watch.nanoseconds
    }
}
#endif
