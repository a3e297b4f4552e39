import Foundation
import Keyberth
import KeyberthBackup
import KeyberthTestSupport
import Testing

@Suite struct ListingTests {
    private func save(_ name: String, _ attributes: [String: String], in app: Metered) async throws {
        var options = SecretOptions(attributes: attributes)
        options.resets = .all
        try await app.stores.secrets.save(Secret("v"), for: SecretID(service: "s", account: name), options: options)
    }

    private func names(_ attributes: [String: String], in app: Metered) async throws -> [String] {
        try await app.stores.secrets.list(matching: SecretQuery(attributes: attributes)).map(\.id.account)
    }

    @Test(arguments: Metered.backends) func aQueryByAttributeReadsOnlyItsMatches(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await inParallel(150) { try await save("item-\($0)", ["team": "t\($0 / 2)", "app": "walks"], in: app) }
        let cost = try await app.cost { () throws in
            #expect(try await names(["team": "t1"], in: app) == ["item-2", "item-3"])
        }
        #expect(cost.rows == 4)
        try await save("item-2", ["team": "Cafe\u{301}"], in: app)
        try await app.stores.secrets.remove(SecretID(service: "s", account: "item-4"))
        #expect(
            try await [names(["team": "t1"], in: app), names(["team": "t2"], in: app)] == [["item-3"], ["item-5"]])
        #expect(try await names(["team": "Caf\u{E9}"], in: app) == ["item-2"])
        #expect(try await names(["team": "t1", "app": "other"], in: app).isEmpty)
    }

    @Test(arguments: Metered.backends) func itemsOutsideTheIndexAreFoundAndPruningEntersThem(_ backend: Backend)
        async throws
    {
        let app = try await Metered(backend)
        try await inParallel(100) { try await save("item-\($0)", ["team": "t\($0)"], in: app) }
        try await save("many", Dictionary(uniqueKeysWithValues: (0..<40).map { ("a\($0)", "x") }), in: app)
        try await app.dropFromIndex()
        #expect(try await names(["team": "t7"], in: app) == ["item-7"])
        try await app.manager.prune()
        let cost = try await app.cost { () throws in #expect(try await names(["team": "t7"], in: app) == ["item-7"]) }
        #expect(cost.rows == 3)
        #expect(try await names(["a39": "x"], in: app) == ["many"])
        #expect(
            try await app.stores.secrets.read(SecretID(service: "s", account: "item-7")).get()?.value == Secret("v"))
        #expect(await !app.stores.examine().contains { $0.severity == .problem })
    }

    @Test(arguments: Metered.backends) func listingItemsAndAnIdlePruneReadNoSession(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await inParallel(50) {
            try await app.manager.signIn(
                AuthSession(accessToken: Secret("a"), expiresAt: Date() + 60), as: AccountID("user-\($0)"))
        }
        try await save("only", [:], in: app)
        let listing = try await app.cost { () throws in #expect(try await app.stores.secrets.list().count == 1) }
        #expect(listing.rows == 1)
        let cost = try await app.cost { () throws in #expect(try await app.manager.prune().sessions == 0) }
        #expect(cost.sessionValues == 0 && cost.durableCommits == 0)
    }

    @Test(arguments: Metered.backends) func anItemOutlivesHarmToItsEntry(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await save("one", ["team": "t"], in: app)
        try await app.dropFromIndex { $0.kind == 512 }
        try await app.manager.prune()
        #expect(try await names(["team": "t"], in: app) == ["one"])
        try await app.damageIndex()
        #expect(try await names(["team": "t"], in: app) == ["one"])
        try await app.stores.rekey()
        #expect(try await names(["team": "t"], in: app) == ["one"])
    }

    @Test(arguments: Metered.backends) func itemsThatLeaveTheIndexBetweenPagesAreListedOnce(_ backend: Backend)
        async throws
    {
        let app = try await Metered(backend)
        try await inParallel(20) { try await save("item-\($0)", [:], in: app) }
        let first = try await app.stores.secrets.list(after: nil, limit: 8)
        try await app.dropFromIndex()
        let rest = try await app.stores.secrets.list(after: first.next, limit: 100)
        let listed = (first.elements + rest.elements).map(\.id)
        #expect(listed.count == 20 && Set(listed).count == 20)
    }

    @Test func anAccountWhoseKindIsDamagedIsStillListed() async throws {
        let app = try await Metered(.vault)
        try await app.changeRows { if $0.kind == 3 { $0.kind = 259 } }
        #expect(try await app.stores.sessions.accounts().map(\.description) == ["first"])
        #expect(await app.stores.examine().contains { $0.severity == .problem })
    }

    @Test(arguments: [512, 768, 1024]) func anItemWhoseKindIsDamagedIsReportedAndFiledAgain(_ kind: Int) async throws {
        let app = try await Metered(.vault)
        try await save("item", ["host": "a"], in: app)
        try await app.changeRows { if $0.kind == 256 { $0.kind = kind } }
        #expect(try await names(["host": "a"], in: app) == ["item"])
        #expect(try await app.stores.storage.store.namelessRecords().count == 1)
        #expect(await app.stores.examine().contains { $0.severity == .problem })
        try await app.stores.rekey()
        #expect(try await app.stores.secrets.list(after: nil, limit: 8).elements.count == 1)
        #expect(await !app.stores.examine().contains { $0.severity == .problem })
    }

    @Test func aMisfiledIndexEntryIsReportedAndFiledAgain() async throws {
        let app = try await Metered(.vault)
        try await save("item", ["host": "a"], in: app)
        try await app.changeRows { if $0.kind == 512 { $0.service[0] ^= 1 } }
        #expect(await app.stores.examine().contains { $0.severity == .problem })
        try await app.stores.rekey()
        #expect(try await names(["host": "a"], in: app) == ["item"])
    }

    @Test func pruningAndDoctorStartOverAtARekey() async throws {
        let app = try await Metered(.vault)
        try await inParallel(600) { try await app.signIn("user-\($0)") }
        let other = try await app.running.replica().open()
        app.storage.beforeLaterPage.withLock { $0 = { try await other.rekey() } }
        #expect(try await app.manager.prune().sessions == 0)
        #expect(app.storage.beforeLaterPage.withLock { $0 == nil })
        app.storage.beforeLaterPage.withLock { $0 = { try await other.rekey() } }
        #expect(await !app.stores.examine().contains { $0.severity == .problem })
        #expect(app.storage.beforeLaterPage.withLock { $0 == nil })
    }

    @Test(arguments: Metered.backends) func aCursorEndsWithARekey(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await inParallel(20) { try await app.signIn("user-\($0)") }
        let cursor = try #require(try await app.stores.sessions.accounts(after: nil, limit: 4).next)
        let other = try await app.running.replica().open().sessions
        #expect(try await !other.accounts(after: PageCursor(cursor.description), limit: 4).elements.isEmpty)
        try await app.stores.rekey()
        #expect(await code { try await other.accounts(after: cursor, limit: 4) } == .conflict)
    }

    @Test func moreThanAPageIsExportedAndMigratedWhole() async throws {
        let (source, target) = (
            try await Metered(.vault, holdsSnapshots: false), try await Backend.postgres.start(holdsSnapshots: true)
        )
        let count = Inventory.pageSize + 100
        try await inParallel(count) { try await source.signIn("user-\($0)", publishing: $0 < 30) }
        var configuration = try source.running.sandbox.configuration()
        let to = try target.sandbox.configuration()
        (configuration.sessions, configuration.snapshots) = (to.sessions, to.snapshots)
        let report = try await Stores.migrate(
            from: source.stores.configuration, to: configuration, plugins: Backend.plugins,
            options: MigrationOptions(includesDeviceOnly: true))
        #expect(report.sessions == count + 1 && report.snapshots == 30 && report.skipped.isEmpty)
        let moved = try await Stores.open(configuration, plugins: Backend.plugins)
        #expect(try await moved.sessions.accounts().count == count + 1)
        #expect(try await source.kinds().isSubset(of: [3]))
        let file = "\(target.sandbox.home.path)/export"
        #expect(try await moved.exportBackup(to: file, passphrase: Secret("p")).sessions == count + 1)
        try await moved.sessions.remove(AccountID("user-3"))
        #expect(try await moved.snapshots.read(WidgetID("user-3")).get()?.state == .signedOut)
    }
}
