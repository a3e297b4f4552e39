#if Postgres
import KeyberthPluginKit

/// One taking of a lock.
struct Lease: Sendable {
    let key: Int64
    let ticket: String = Lease.randomName()

    /// The number that stands for a name on the server. No name holds an account's.
    static func key(_ name: String, in store: String) -> Int64 {
        Int64(bitPattern: stableHash("keyberth/\(store)/\(name)"))
    }

    static func randomName() -> String { String(UInt64.random(in: 0 ... .max), radix: 16) }
}

/// The statements on a store's leases. Each is a transaction of one round trip, so a stopped client blocks nobody.
///
/// Leases are rows of `keyberth_staged`, under a name that no store can have. So they need no new table or privilege,
/// and release 1.0.0 never sees them. docs/formats/postgres.md says what each column holds.
struct LeaseTable: Sendable {
    /// Whoever takes leases, from the first until it has had none for a moment.
    struct Holder {
        let name: String = Lease.randomName()
        let sign: LifeSign = LifeSign()
    }

    /// Another holder's lease, as last seen.
    struct Sighting {
        let ticket: String
        /// For how long rivals have watched it go unrenewed, in milliseconds.
        let unrenewed: Int64
        let hadSessionLock: Bool
        let sign: String
    }

    enum Outcome {
        case taken
        /// A session that is still connected has the advisory lock.
        case locked
        /// Only the row stands in the way.
        case leased
    }

    let name: String

    init(of store: String) { name = "\(store)/leases" }

    /// Takes the lease if it is free, left over from this holder, or the `stale` one and not renewed since.
    /// Where the session is the connection's own, it also takes the advisory lock, which release 1.0.0 goes by.
    func take(_ lease: Lease, for holder: Holder, from stale: Sighting?, on connection: Connection) throws -> Outcome {
        let result: QueryResult = try connection.run(
            Query(
                """
                WITH attempt AS (SELECT pg_try_advisory_xact_lock($2::bigint) AS is_free), taken AS (
                    INSERT INTO keyberth_staged AS old
                        (store, source, id, account, details, kind, version, source_version, service, value)
                    SELECT $1::text, $2::text::bytea, $3::bytea, $4::bytea, $5::bytea, $6::bigint,
                        extract(epoch FROM clock_timestamp()) * 1000, 0, ''::bytea, ''::bytea
                    FROM attempt WHERE is_free
                    ON CONFLICT (store, source) DO UPDATE SET id = $3, account = $4, details = $5, kind = $6,
                        version = excluded.version, source_version = 0
                    WHERE old.account = $4 OR (old.id = $7::bytea AND old.source_version >= $8::bigint)
                    RETURNING CASE $6 WHEN 1 THEN pg_try_advisory_lock($2) END)
                SELECT is_free, EXISTS (SELECT FROM taken) FROM attempt
                """, name, lease.key, lease.ticket, holder.name, holder.sign.text,
                Int64(connection.ownsSession ? 1 : 0), stale?.ticket ?? "", stale?.unrenewed ?? 0))
        return result.integer(0, 1) == 1 ? .taken : result.integer(0, 0) == 1 ? .leased : .locked
    }

    /// Adds the time since anyone last looked, but at most a second. So an outage of any length, in which the holder
    /// could not renew, counts for a second, and so does a jump of the server's clock.
    func watch(_ key: Int64, on connection: Connection) throws -> Sighting? {
        let result: QueryResult = try connection.run(
            Query(
                """
                UPDATE keyberth_staged SET version = extract(epoch FROM clock_timestamp()) * 1000, source_version =
                    source_version + least(1000, greatest(0, extract(epoch FROM clock_timestamp()) * 1000 - version))
                WHERE store = $1::text AND source = $2::bytea RETURNING id, source_version, kind, details
                """, name, String(key)))
        guard result.count == 1 else { return nil }
        return Sighting(
            ticket: result.text(0, 0), unrenewed: result.integer(0, 1), hadSessionLock: result.integer(0, 2) == 1,
            sign: result.text(0, 3))
    }

    /// Renews `leases`, and removes the holder's others, whose release did not get through.
    /// It also tries the advisory locks of the keys in `unlocked`, and returns those that it got.
    func renew(_ leases: [Lease], of holder: Holder, locking unlocked: [Int64], on connection: Connection) throws
        -> [Int64]
    {
        let locked: QueryResult = try connection.run(
            Query(
                """
                WITH released AS (
                    DELETE FROM keyberth_staged
                    WHERE store = $1::text AND account = $2::bytea AND id <> ALL ($3::text::bytea[])
                ), renewed AS (
                    UPDATE keyberth_staged SET version = extract(epoch FROM clock_timestamp()) * 1000, source_version = 0
                    WHERE store = $1 AND account = $2 AND id = ANY ($3::text::bytea[]))
                SELECT key FROM unnest($4::text::bigint[]) AS key WHERE pg_try_advisory_lock(key)
                """, name, holder.name, Self.array(leases.map(\.ticket)), Self.array(unlocked.map { String($0) })))
        return (0..<locked.count).map { locked.integer($0, 0) }
    }

    func release(_ lease: Lease, unlocking: Bool, on connection: Connection) throws {
        try connection.run(
            Query(
                """
                WITH released AS (
                    DELETE FROM keyberth_staged WHERE store = $1::text AND source = $2::bytea AND id = $3::bytea)
                SELECT pg_advisory_unlock($4::bigint) WHERE $5::bigint = 1
                """, name, String(lease.key), lease.ticket, lease.key, Int64(unlocking ? 1 : 0)))
    }

    /// Selects the tickets that the locks of these leases have now.
    func tickets(for leases: [Lease]) -> Query {
        Query(
            "SELECT id FROM keyberth_staged WHERE store = $1::text AND source = ANY ($2::text::bytea[])", name,
            Self.array(leases.map { String($0.key) }))
    }

    private static func array(_ plainWords: [String]) -> String { "{\(plainWords.joined(separator: ","))}" }
}
#endif
