import CSQLite
import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import KeyberthPostgres
@testable import KeyberthSealing

/// The checks are in the layer that PostgreSQL and the vault share, so both are tried.
@Suite struct ExchangeTests {
    @Test(arguments: [false, true], [false, true])
    func twoAppsExchangedInPostgresAreDamaged(withHeader: Bool, hasOneItem: Bool) async throws {
        let fleet = try await Fleet()
        let running = [try await fleet.replica(app: "one"), try await fleet.replica(app: "two")]
        for stores in running { try await Self.fill(stores, hasOneItem: hasOneItem) }
        let exchange = (withHeader ? ["keyberth_rows", "keyberth_stores"] : ["keyberth_rows"]).flatMap { table in
            [("one", "spare"), ("two", "one"), ("spare", "two")].map {
                "UPDATE \(table) SET store = '\($1)' WHERE store = '\($0)';"
            }
        }.joined()
        try await fleet.sql(exchange)
        for stores in [running[0], try await fleet.replica(app: "two")] {
            try await Self.expectDamage(in: stores, hasOneItem: hasOneItem)
        }
        try await fleet.sql(exchange)
        for stores in running { #expect(try await stores.secrets.read(item("pin")).get()?.value == Secret("1234")) }
    }

    @Test(arguments: [false, true]) func anotherAppsVaultIsDamaged(withHeader: Bool) async throws {
        let home = try Sandbox()
        let keyFile = try home.write(Fleet.key, to: "shared.key")
        var configurations: [StoreConfiguration] = []
        for app in ["one", "two"] {
            var configuration = try StoreConfiguration(app: app)
            (configuration.environment, configuration.timeout) = (home.environment, .seconds(60))
            configuration.sessions.keyFile = keyFile
            configurations.append(configuration)
            try await Self.fill(Stores.open(configuration, plugins: Backend.plugins), hasOneItem: false)
        }
        let copies = (withHeader ? ["records", "header"] : ["records"]).map {
            "DELETE FROM main.\($0); INSERT INTO main.\($0) SELECT * FROM other.\($0);"
        }
        var database: OpaquePointer?
        try #require(sqlite3_open("\(home.home.path)/data/one/vault.sqlite", &database) == SQLITE_OK)
        sqlite3_busy_timeout(database, 60_000)
        let script = "ATTACH '\(home.home.path)/data/two/vault.sqlite' AS other; \(copies.joined())"
        #expect(sqlite3_exec(database, script, nil, nil, nil) == SQLITE_OK)
        sqlite3_close(database)
        try await Self.expectDamage(in: Stores.open(configurations[0], plugins: Backend.plugins), hasOneItem: false)
    }

    @Test func aStoreOfTheFirstReleaseGetsItsOwnerAtTheFirstWrite() async throws {
        let fleet = try await Fleet()
        try await fleet.sql(String(contentsOfFile: "\(Products.fixtures)/postgres/version-1.sql", encoding: .utf8))
        try await fleet.replica().secrets.save(Secret("1234"), for: item("pin"))
        #expect(try await fleet.replica().sessions.read(ada) == .value(session("1")))
        try await fleet.sql("UPDATE keyberth_rows SET store = 'two'; UPDATE keyberth_stores SET store = 'two'")
        try await Self.expectDamage(in: fleet.replica(app: "two"), hasOneItem: false)
    }

    @Test func anotherRowThanTheOneAskedForIsDamage() async throws {
        let fleet = try await Fleet()
        let stores = try await fleet.replica()
        for name in ["ada", "bob"] {
            try await stores.secrets.save(Secret(name), for: item(name))
            try await stores.sessions.save(session(name), for: AccountID(name))
        }
        let storage = MisledStorage(base: try PostgresStorage(stores.context))
        let store = try await SealedStore(storage: storage, context: stores.context, isShared: true)
        for error in [
            await failure { _ = try await store.read(item("ada")) },
            await failure { _ = try await store.journal.entry(for: ada) },
            await failure { _ = try await store.list(service: nil, account: "ada") },
            await failure { _ = try await store.list(service: "example.com", account: nil) },
        ] {
            #expect(error?.code == .damaged)
        }
        let record = try SecretID.session(ada, #require(try await stores.storage.journal.entry(for: ada)?.current))
        #expect(try await store.read(afterEntriesOf: ada, and: .store) { _, _ in record } == nil)
        withExtendedLifetime(fleet) {}
    }

    private static func fill(_ stores: Stores, hasOneItem: Bool) async throws {
        try await stores.secrets.save(Secret("1234"), for: item("pin"))
        if !hasOneItem { try await stores.sessions.save(session("1"), for: ada) }
    }

    private static func expectDamage(in stores: Stores, hasOneItem: Bool) async throws {
        #expect(await failure { _ = try await stores.secrets.read(item("pin")) }?.code == .damaged)
        #expect(await failure { _ = try await stores.secrets.list() }?.code == .damaged)
        #expect(await failure { _ = try await stores.sessions.read(ada) }?.code == .damaged)
        if hasOneItem { return }
        #expect(await failure { try await stores.secrets.save(Secret("x"), for: item("new")) }?.code == .damaged)
        #expect(await failure { try await stores.rekey() }?.code == .damaged)
    }
}

/// Answers every look-up with intact rows that were not asked for, as a damaged index can.
private struct MisledStorage: SealedStorage {
    let base: PostgresStorage

    var name: String { base.name }
    var locks: any NamedLocks { base.locks }

    func rows(_ query: RowQuery) async throws -> RowSet {
        let all = try await base.rows(RowQuery(filter: .all, limit: 100, needsValues: true))
        let right = try await base.rows(query).rows.map(\.id)
        return RowSet(epoch: all.epoch, rows: Array(all.rows.filter { !right.contains($0.id) }.prefix(1)))
    }

    func header() async throws -> StoredHeader? { try await base.header() }
    func erase() async throws { try await base.erase() }

    func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) async throws -> Bool {
        try await base.replaceHeader(old, with: new)
    }

    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        try await base.apply(batch, epoch: epoch)
    }

    func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool {
        try await base.rewriteAll(from: old, to: new, transform)
    }
}
