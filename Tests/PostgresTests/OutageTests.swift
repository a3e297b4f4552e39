import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct OutageTests {
    private final class Tally: Sendable {
        let counts = Mutex((acknowledged: [Int](repeating: 0, count: 4), unavailable: 0, isOver: false))
    }

    @Test func aCrashUnderLoadLosesNoWriteAndSignsNobodyOut() async throws {
        let fleet = try await Fleet(on: PrivatePostgres())
        let stores = try await fleet.replica()
        let accounts = try (0..<4).map { try AccountID("user\($0)") }
        for account in accounts { try await stores.sessions.save(AuthSession(accessToken: Secret("0")), for: account) }
        let tally = Tally()
        try await withThrowingDiscardingTaskGroup { group in
            for (index, account) in accounts.enumerated() {
                group.addTask { try await Self.work(on: stores, account, index, tally) }
            }
            for _ in 0..<3 {
                let before = tally.counts.withLock { $0 }
                try await waitUntil("writes") {
                    tally.counts.withLock { zip($0.acknowledged, before.acknowledged).allSatisfy { $0 > $1 + 10 } }
                }
                fleet.server.kill()
                #expect(try await stores.sessions.read(accounts[0]) == .temporarilyUnavailable(.unreachable))
                try await waitUntil("refusals") { tally.counts.withLock { $0.unavailable > before.unavailable + 4 } }
                try await fleet.server.restart()
            }
            let last = tally.counts.withLock { $0.acknowledged }
            try await waitUntil("writes") { tally.counts.withLock { zip($0.acknowledged, last).allSatisfy(>) } }
            tally.counts.withLock { $0.isOver = true }
        }
    }

    /// Reads before each write, so that a lost write is seen before another covers it.
    private static func work(on stores: Stores, _ account: AccountID, _ index: Int, _ tally: Tally) async throws {
        var (acknowledged, sent) = (0, 0)
        while !tally.counts.withLock({ $0.isOver }) {
            do {
                let token = try #require(try await stores.sessions.read(account).get()?.accessToken.revealText())
                #expect((acknowledged...sent).contains(Int(token) ?? -1))
                sent += 1
                try await stores.sessions.save(AuthSession(accessToken: Secret("\(sent)")), for: account)
                acknowledged = sent
                tally.counts.withLock { $0.acknowledged[index] += 1 }
            } catch let error as StoreError where error.code == .unreachable {
                tally.counts.withLock { $0.unavailable += 1 }
                try await Task.sleep(for: .milliseconds(5))
            }
        }
    }

    @Test func aStaleConnectionIsReplacedWithoutAnError() async throws {
        let fleet = try await Fleet()
        let stores = try await fleet.replica()
        try await stores.sessions.save(session("1"), for: ada)
        try await fleet.dropConnections()
        #expect(try await stores.sessions.read(ada) == .value(session("1")))
        try await fleet.dropConnections()
        try await stores.storage.store.write(
            Secret("x"), to: item("x"), details: stores.storage.details, expecting: .absent)
        try await fleet.dropConnections()
        try await stores.sessions.save(session("2"), for: ada)
        #expect(try await stores.sessions.read(ada) == .value(session("2")))
    }

    @Test func aWriteCutOffInItsCommitSaysSoAndIsNotRepeated() async throws {
        let fleet = try await Fleet()
        let stores = try await fleet.replica()
        try await stores.secrets.save(Secret("1"), for: item("first"))
        try await fleet.sql(
            """
            CREATE SEQUENCE commits;
            CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM nextval(''commits''), pg_sleep(50); RETURN NULL; END';
            CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON keyberth_rows INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION stall();
            """)
        let write = Task { await failure { try await stores.secrets.save(Secret("2"), for: item("second")) } }
        try await waitUntil("the commit") { try await fleet.connections(where: "wait_event = 'PgSleep'") == 1 }
        try await fleet.dropConnections()
        let error = try #require(await write.value)
        #expect(error.code == .unreachable && error.message.contains("may or may not have been applied"))
        #expect(try await fleet.sql("SELECT last_value FROM commits") == "1")
    }

    @Test func aServerThatStopsAnsweringTimesOutAndCanBeCancelled() async throws {
        let fleet = try await Fleet(on: PrivatePostgres())
        let patient = try await fleet.replica(timeout: .seconds(3000), poolSize: 1)
        try await patient.sessions.save(session("1"), for: ada)
        let held = try #require(try await patient.storage.journal.lock("held", waiting: .zero))
        let rival = try await fleet.replica()
        fleet.server.setPaused(true)
        defer { fleet.server.setPaused(false) }

        // In a statement, waiting for the pool, connecting, and taking a lock.
        let stuck: [Task<Void, any Error>] = [
            Task { _ = try await patient.sessions.read(ada) }, Task { _ = try await patient.sessions.read(ada) },
            Task { _ = try await rival.sessions.read(ada) }, Task { _ = try await rival.sessions.read(ada) },
            Task { _ = try await patient.storage.journal.lock("abandoned", waiting: .zero) },
        ]
        let hasty = try await fleet.replica(timeout: .milliseconds(200))
        #expect(try await hasty.sessions.read(ada) == .temporarilyUnavailable(.timedOut))
        #expect(await failure { try await hasty.sessions.remove(ada) }?.code == .timedOut)
        for task in stuck { task.cancel() }
        for task in stuck { await #expect(throws: CancellationError.self) { try await task.value } }

        fleet.server.setPaused(false)
        #expect(try await patient.sessions.read(ada) == .value(session("1")))
        await (try #require(try await patient.storage.journal.lock("abandoned", waiting: .seconds(60)))).release()
        #expect(try await rival.storage.journal.lock("held", waiting: .zero) == nil)
        await held.release()
        #expect(try await rival.storage.journal.lock("held", waiting: .seconds(60)) != nil)
    }
}
