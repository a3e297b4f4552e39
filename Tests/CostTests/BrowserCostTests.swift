import Keyberth
import KeyberthServer
import KeyberthTestSupport
import KeyberthTesting
import Testing

@Suite struct BrowserCostTests {
    private func web(_ app: Metered) -> BrowserSessions<Int> {
        BrowserSessions(app.stores, idleTimeout: .seconds(1000), lifetime: .seconds(10_000))
    }

    @Test(arguments: Metered.backends) func aReadIsOneQueryAndRenewsOnceInATenth(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        let id = try await web(app).signIn(nil, as: ada, device: "", content: 1)
        let first = try await app.cost { _ = try await web(app).read(id) }
        #expect(first.queries == 1 && first.durableCommits == 0)
        let all = try await app.cost {
            for _ in 0..<50 {
                app.clock.advance(by: .seconds(10.1))
                try await inParallel(4) { _ in _ = try await web(app).read(id) }
            }
        }
        #expect(all.durableCommits == 5)
    }

    @Test(arguments: Metered.backends) func aBadIDCostsOneLookUpAtMost(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        #expect(try await app.cost { _ = try await web(app).read(Secret("junk")) } == MeteredStorage.Cost())
        var queries: [Int] = []
        for number in 1000..<1020 {
            let cost = try await app.cost {
                _ = try await web(app).read(Secret(String(repeating: "\(number)", count: 16)))
            }
            queries.append(cost.queries + cost.durableCommits + cost.locks)
        }
        // Once a second, it also checks that the rows are this store's.
        #expect(queries.sorted()[10] == 1)
    }

    @Test(arguments: Metered.backends) func aUsersCallsCostTheSameAmongMany(_ backend: Backend) async throws {
        let app = try await Metered(backend)

        func cost(for name: String) async throws -> MeteredStorage.Cost {
            try await app.cost {
                for _ in 0..<3 { _ = try await web(app).signIn(nil, as: AccountID(name), device: "", content: 1) }
                let devices = try await web(app).devices(of: AccountID(name))
                #expect(devices.count == 3)
                try await web(app).signOutEverywhere(AccountID(name))
                #expect(try await app.stores.secrets.list().isEmpty)
            }
        }

        _ = try await cost(for: "first")
        let alone = try await cost(for: "ada")
        try await inParallel(200) { _ = try await web(app).signIn(nil, as: AccountID("\($0)"), device: "", content: 1) }
        #expect(try await cost(for: "bob") == alone && alone.durableCommits == 4 && alone.locks == 0)
    }

    @Test(arguments: Metered.backends) func aSweepReadsOnlyWhatIsDue(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        let lasting = BrowserSessions<Int>(app.stores, idleTimeout: .seconds(90_000), lifetime: .seconds(90_000))
        try await inParallel(300) { _ = try await lasting.begin($0) }
        try await app.stores.sweep()
        try await inParallel(5) { _ = try await web(app).begin($0) }
        app.clock.advance(by: .seconds(1001))
        try await app.stores.sweep()
        app.clock.advance(by: .seconds(3600))
        var removed = 0
        let cost = try await app.cost { removed = try await app.stores.sweep() }
        #expect(removed == 5 && cost.rows < 30)
    }

    @Test(arguments: Metered.backends) func damageIsNoSignOutAndStopsNone(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        let ids = try await (0..<2).concurrentMap(width: 1) {
            try await web(app).signIn(nil, as: ada, device: "", content: $0)
        }
        let owner = try await web(app).owner(for: ada)
        try await app.publish("w", owner: owner)
        try await app.changeRows { if $0.kind == 768 { $0.value[30] ^= 1 } }

        #expect(await code { try await web(app).read(ids[0]) } == .damaged)
        #expect(await code { try await app.publish("w", owner: owner) } == .damaged)
        let new = try await web(app).signIn(ids[0], as: ada, device: "", content: 2)
        try await web(app).signOutEverywhere(ada)

        for id in ids + [new] { #expect(try await web(app).read(id) == .missing) }
        #expect(try await app.storedState("w") == .signedOut)
    }

    @Test(arguments: Metered.backends) func sessionsOutliveARekeyByTheFirstRelease(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        for isMended in [false, true] {
            let id = try await web(app).signIn(nil, as: ada, device: "", content: 1)
            try await app.dropFromIndex()
            if isMended { try await app.manager.prune() }
            #expect(try await app.kinds().contains(768) == isMended)
            #expect(try await web(app).devices(of: ada).count == 1)
            #expect(try await app.stores.secrets.list().isEmpty)
            try await web(app).signOutEverywhere(ada)
            #expect(try await web(app).read(id) == .missing)
        }
    }

    @Test(arguments: Metered.backends) func anUpdateWhileTheIndexIsMendedHidesNoSession(_ backend: Backend) async throws
    {
        let app = try await Metered(backend)
        let id = try await web(app).signIn(nil, as: ada, device: "", content: 1)
        try await app.dropFromIndex()
        // The mending has two commits.
        app.storage.beforeCommit.withLock {
            $0 = { app.storage.beforeCommit.withLock { $0 = { throw CancellationError() } } }
        }
        await #expect(throws: (any Error).self) {
            try await (app.stores.storage.store as? any IndexedStore)?.indexOlderItems()
        }
        try await web(app).update(id) { $0 = 2 }
        try await app.manager.prune()
        try await web(app).signOutEverywhere(ada)
        #expect(try await web(app).read(id) == .missing)
    }
}
