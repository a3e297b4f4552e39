import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import KeyberthPostgres
@testable import KeyberthSealing

@Suite struct StorageTests {
    private let old = StoredHeader(epoch: 1, bytes: [1])
    private let new = StoredHeader(epoch: 2, bytes: [2])

    @Test func aWriteThatWaitedForARekeyIsRefusedAndReadersGoOn() async throws {
        let fleet = try await Fleet()
        let rotating = try PostgresStorage(await fleet.replica().context)
        let writing = try PostgresStorage(await fleet.replica(poolSize: 2).context)
        #expect(try await rotating.replaceHeader(nil, with: old))
        _ = try await rotating.apply([change(1)], epoch: 1)
        let gate = Gate()
        let rekey = Task {
            try await rotating.rewriteAll(from: old, to: new) { row in
                gate.block()
                return row
            }
        }
        try await waitUntil("the rekey") { gate.arrivals == 1 }
        let writes = (2...5).map { id in Task { try await writing.apply([change(id)], epoch: 1) } }
        try await waitUntil("a blocked write") { try await fleet.connections(where: "wait_event = 'advisory'") >= 1 }
        #expect(try await writing.rows(RowQuery(ids: [[1]])).epoch == 1)
        gate.open()
        #expect(try await rekey.value)
        for write in writes { if case .staleEpoch = try await write.value {} else { Issue.record("It was applied.") } }
        #expect(try await fleet.sql("SELECT id FROM keyberth_rows") == #"\x01"#)
    }

    @Test func anAnswerThatMissedTheCallersThreadIsNotTakenForTheNext() async throws {
        let fleet = try await Fleet()
        let storage = try PostgresStorage(await fleet.replica().context)
        #expect(try await storage.replaceHeader(nil, with: old))
        #expect(try await storage.apply([change(1), change(2)], epoch: 1) == .applied)
        let sleep: @Sendable (Int64) -> Query = { Query("SELECT $1::bigint FROM pg_sleep($1::bigint / 1000.0)", $0) }
        try await waitUntil("a quick answer") {
            _ = try await storage.pool.read { try $0.select(sleep(0)).count }
            return storage.pool.readAtOnce { $0.isServerNear ? try $0.selectAtOnce(sleep(50)) == nil : nil } == true
        }
        for id: UInt8 in [1, 2] { #expect(try await storage.rows(RowQuery(ids: [[id]])).rows.map(\.id) == [[id]]) }
    }

    @Test func aBatchIsAppliedWhollyOrNotAtAll() async throws {
        let fleet = try await Fleet()
        let storage = try PostgresStorage(await fleet.replica().context)
        #expect(try await storage.replaceHeader(nil, with: old))
        #expect(try await storage.apply([change(2), change(3)], epoch: 1) == .applied)
        let removals = [1, 7].map { RowChange(id: [3], account: [], row: nil, expectedVersion: $0) }
        #expect(try await storage.apply([change(1), removals[1]], epoch: 1) == .conflict)
        #expect(try await storage.rows(RowQuery(filter: .all, limit: 9)).rows.map(\.id) == [[2], [3]])
        #expect(try await storage.apply([change(1), removals[0]], epoch: 1) == .applied)
        #expect(try await storage.rows(RowQuery(ids: [[1], [2], [3]])).rows.map(\.id) == [[1], [2]])
        withExtendedLifetime(fleet) {}
    }

    @Test func aStagedCopyOfAChangedOrRemovedRowIsNotUsed() async throws {
        let fleet = try await Fleet()
        let storage = try PostgresStorage(await fleet.replica().context)
        #expect(try await storage.replaceHeader(nil, with: old))
        for id: UInt8 in 1...3 { _ = try await storage.apply([change(id)], epoch: 1) }
        #expect(try await storage.prepareRewrite(from: new, limit: 2) { $0 } == nil)
        #expect(try await storage.prepareRewrite(from: old, limit: 2) { $0 } == WorkProgress(completed: 2, total: 3))
        #expect(try await storage.prepareRewrite(from: old, limit: 2) { $0 } == WorkProgress(completed: 3, total: 3))
        // As writers do that commit between a batch's reading and its staging.
        try await fleet.sql(
            #"UPDATE keyberth_rows SET version = 9 WHERE id = '\x01'; DELETE FROM keyberth_rows WHERE id = '\x02'"#)
        #expect(try await !storage.rewriteAll(from: new, to: new) { $0 })
        #expect(try await storage.rewriteAll(from: old, to: new) { $0 })
        #expect(try await fleet.sql("SELECT id, version FROM keyberth_rows ORDER BY id") == "\\x01|9\n\\x03|1")
    }

    @Test(arguments: [0, 5000]) func everyLookUpUsesItsOwnIndex(rows: Int) async throws {
        let fleet = try await Fleet()
        let storage = try PostgresStorage(await fleet.replica().context)
        #expect(try await storage.replaceHeader(nil, with: old))
        try await fleet.sql(
            """
            INSERT INTO keyberth_rows SELECT '\(Sandbox.app)', h, h, h, 2, 1, h, h
            FROM generate_series(1, \(rows)) n, decode(md5(n::text), 'hex') h; ANALYZE
            """)
        let expected: [(RowQuery, [String])] = [
            (RowQuery(ids: [[]]), ["rows_pkey"]),
            (RowQuery(ids: [[]], filter: .account([])), ["rows_pkey", "rows_account"]),
            (RowQuery(filter: .account([]), limit: 10), ["rows_pkey", "rows_account"]),
            (RowQuery(filter: .service([])), ["rows_pkey", "rows_service"]),
            (RowQuery(filter: .kind(4)), ["rows_pkey", "rows_pending"]),
            (RowQuery(filter: .kind(1), limit: 10), ["rows_pkey", "rows_kind"]),
            (RowQuery(filter: .all, limit: 10), ["rows_pkey", "rows_pkey"]),
        ]
        for (selection, indexes) in expected {
            let query = Query.select(selection, in: "")
            let plan = try await fleet.sql(
                """
                SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
                PREPARE q AS \(query.sql); EXPLAIN EXECUTE q(\(query.parameters.map { _ in "NULL" }.joined(separator: ",")))
                """)
            let used = plan.matches(of: /using keyberth_(rows_\w+)/).map { String($0.1) }
            #expect(!plan.contains("Filter: (id = ANY"), "\(plan)")
            #expect(used == indexes && !plan.contains("Seq Scan"), "\(plan)")
        }
    }

    @Test(arguments: [
        ("UPDATE keyberth_schema SET version = 2", StoreError.Code.newerFormat),
        ("DROP TABLE keyberth_schema", .damaged), ("DROP TABLE keyberth_rows", .damaged),
        ("DELETE FROM keyberth_stores", .damaged),
    ])
    func tablesThatCannotBeUsedAreRefusedUntouched(change: String, code: StoreError.Code) async throws {
        let fleet = try await Fleet()
        try await fleet.replica().sessions.save(session("1"), for: ada)
        try await fleet.sql(change)
        let rows = { try await fleet.server.dump(fleet.url).split(separator: "\n").filter { $0.hasPrefix("INSERT") } }
        let before = try await rows()
        let stores = try await fleet.replica()
        #expect(await failure { _ = try await stores.sessions.read(ada) }?.code == code)
        #expect(await failure { try await stores.sessions.save(session("2"), for: ada) }?.code == code)
        #expect(try await rows() == before)
    }

    private func change(_ id: UInt8) -> RowChange {
        let row = SealedRow(id: [id], service: [], account: [], kind: 0, version: 1, details: [], value: [])
        return RowChange(id: [id], account: [], row: row, expectedVersion: nil)
    }
}
