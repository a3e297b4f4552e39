import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import KeyberthTesting
import Testing

@testable import KeyberthPostgres

@Suite struct PoolerTests {
    @Test func everythingWorksOnOneSharedConnectionAndLeavesNoTraceOnIt() async throws {
        let fleet = try await Fleet()
        let pooler = try await PrivatePgBouncer(before: fleet.server, poolSize: 1)
        let url = pooler.url(for: fleet.url)
        let state = """
            SELECT pg_backend_pid(); SELECT name, setting FROM pg_settings; TABLE pg_prepared_statements;
            SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
            SELECT pg_listening_channels();
            """
        let before = try await fleet.server.query(state, at: url)
        let stores = try await fleet.replica(url: url)
        try await Conformance.check(stores, controls: LockControls(stores))
        #expect(try await stores.rekey().damaged == 0)
        let held = try #require(try await stores.storage.journal.lock("turn", waiting: .zero))
        #expect(try await fleet.server.query(state, at: url) == before)
        #expect(try await fleet.replica().storage.journal.lock("turn", waiting: .zero) == nil)
        await held.release()
        withExtendedLifetime(pooler) {}
    }

    @Test(arguments: [("transaction", 1), ("transaction", 3), ("session", 20)])
    func replicasRefreshOnce(mode: String, poolSize: Int) async throws {
        let fleet = try await Fleet()
        let pooler = try await PrivatePgBouncer(before: fleet.server, mode: mode, poolSize: poolSize)
        let gate = Gate()
        let authority = TokenAuthority { _ in
            try await gate.pass()
            return session("1")
        }
        var replicas: [Stores] = []
        for _ in 0..<3 { replicas.append(try await fleet.replica(url: pooler.url(for: fleet.url))) }
        try await replicas[0].sessions.save(session("0"), for: ada)
        let calls = replicas.map { SessionManager(stores: $0, authority: authority) }.map { manager in
            Task { try await manager.accessToken(for: ada, rejected: Secret("access-0")) }
        }
        try await waitUntil("a rival to wait for its turn") {
            guard gate.arrivals > 0 else { return false }
            return try await fleet.sql("SELECT count(*) FROM keyberth_staged WHERE source_version > 0") != "0"
        }
        gate.open()
        for call in calls { #expect(try await call.value == Secret("access-1")) }
        #expect(gate.arrivals == 1)
        withExtendedLifetime(pooler) {}
    }

    @Test func writesAreDurableAndWatchersHearOfThem() async throws {
        let fleet = try await Fleet()
        let pooler = try await PrivatePgBouncer(before: fleet.server, poolSize: 1)
        try await fleet.replica().sessions.save(session("1"), for: ada)
        try await fleet.sql(
            """
            ALTER TABLE keyberth_rows ADD CHECK (current_setting('synchronous_commit') = 'on'
                AND current_setting('transaction_isolation') = 'read committed');
            SELECT current_database() AS name \\gset
            ALTER DATABASE :name SET synchronous_commit = off;
            ALTER DATABASE :name SET default_transaction_isolation = serializable;
            """)
        let url = pooler.url(for: fleet.url)
        let (writer, reader) = (try await fleet.replica(url: url), try await fleet.replica(url: url))
        let widget = try WidgetID("today")
        var changes = reader.snapshots.changes(of: widget).makeAsyncIterator()
        #expect(try await changes.next() == .missing)
        for count in 1...2 {
            try await writer.snapshots.publish(WidgetSnapshot(content: count), to: widget)
            #expect(try await changes.next()?.get()?.decode(Int.self) == count)
        }
        withExtendedLifetime((fleet, pooler)) {}
    }

    @Test func aDeclaredSessionPoolerKeepsTheFirstReleaseOut() async throws {
        let fleet = try await Fleet()
        let pooler = try await PrivatePgBouncer(before: fleet.server, mode: "session")
        let stores = try await fleet.replica(url: pooler.url(for: fleet.url), options: ["poolMode": "session"])
        let held = try #require(try await stores.storage.journal.lock("turn", waiting: .zero))
        #expect(try await fleet.sql("SELECT pg_try_advisory_lock(\(Lease.key("lock/turn", in: Sandbox.app)))") == "f")
        await held.release()
        withExtendedLifetime(pooler) {}
    }
}
