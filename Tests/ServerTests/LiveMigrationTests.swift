import Foundation
import Keyberth
import KeyberthHarness
import KeyberthServer
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct LiveMigrationTests {
    private func migrate(
        _ shop: Shop, to backend: RunningBackend,
        progress: @escaping @Sendable (MigrationStage, WorkProgress) -> Void = { _, _ in }
    ) async throws -> (stores: Stores, report: MigrationReport) {
        var target = try backend.sandbox.configuration()
        target.environment.merge(shop.running.sandbox.environment) { $1 }
        let report = try await Stores.migrate(
            from: shop.running.sandbox.configuration(), to: target, plugins: Backend.plugins,
            options: MigrationOptions(includesDeviceOnly: true), progress: progress)
        return (try await Stores.open(target, plugins: Backend.plugins), report)
    }

    @Test(arguments: [(Backend.vault, Backend.postgres), (.postgres, .vault)])
    func browserSessionsMoveWithTheirSnapshots(from source: Backend, to backend: Backend) async throws {
        let (shop, target) = (try await Shop(source), try await backend.start(holdsSnapshots: true))
        let (kept, ended) = (try await shop.signIn("ada"), try await shop.signIn("ada"))
        try await shop.stores.publish("session", owner: shop.web.owner(of: kept))
        try await shop.stores.publish("user", owner: shop.web.owner(for: ada))
        try await shop.web.signOut(ended)
        let (devices, cursor) = (try await shop.web.devices(of: ada), try await shop.stores.events.cursor())
        var edited = try target.sandbox.configuration()
        edited.environment = shop.running.sandbox.environment
        #expect(await code { try await Stores.open(edited, plugins: Backend.plugins) } == .configuration)

        let (stores, report) = try await migrate(shop, to: target)

        #expect(report.browserSessions == 1 && report.skipped.isEmpty)
        #expect(try await shop.storedCount() == 0)
        #expect(await code { try await shop.web.read(kept) } == .migrated)
        #expect(await code { try await shop.stores.news(after: cursor) } == .migrated)
        #expect(await code { try await stores.news(after: cursor) } == .eventsMissed)
        #expect(try await stores.web().devices(of: ada) == devices)
        #expect(try await stores.web().read(ended) == .missing)
        #expect(try await stores.areShown("session", "user") == [true, true])
        try await stores.web().signOutEverywhere(ada)
        #expect(try await stores.areShown("session", "user") == [false, false])
        #expect(try await stores.news() == ["signedOut ada"])
    }

    @Test func aDamagedFenceIsMendedByAMigration() async throws {
        let (shop, target) = (try await Shop(.vault), try await Backend.postgres.start(holdsSnapshots: true))
        let id = try await shop.signIn("ada")
        _ = try await shop.stores.storage.journal.replace(nil, with: .damaged, for: .store)
        #expect(await code { try await shop.web.read(id) } == .damaged)
        #expect(try await migrate(shop, to: target).stores.web().read(id) != .missing)
    }

    @Test(arguments: Shop.backends) func aWaitingWriterHearsOfTheSwitchAtOnce(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        let storage = shop.otherStores.storage
        _ = try await shop.signIn("ada")
        try await storage.journal.withLock(MigrationFence.lockName, waiting: .zero, for: "") {
            try await storage.fence.set(.frozen)
            let writer = Task { await code { try await shop.stores.sessions.remove(ada) } }
            _ = try await shop.web.devices(of: ada)
            try await storage.fence.set(.moved(to: "elsewhere"))
            #expect(await writer.value == .migrated)
        }
    }

    @Test(arguments: Shop.backends) func aKilledOneStopsNoRenewalAndNoSweep(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        let used = try await shop.signIn("ada")
        for _ in 0..<10 {
            try await shop.stores.storage.fence.set(.frozen)
            shop.clock.advance(by: .seconds(900))
            try #require(try await shop.areAlive(used) == [true])
        }
        for _ in 0..<3 {
            try await shop.stores.storage.fence.set(.frozen)
            shop.clock.advance(by: .seconds(7200))
            try await shop.stores.sweep()
        }
        #expect(try await shop.storedCount() == 0)
    }

    @Test func theKeyringIsRefusedForBrowserSessions() async throws {
        let (shop, target) = (try await Shop(.vault), try await Backend.keyring.start())
        let id = try await shop.signIn("ada")
        #expect(await code { try await migrate(shop, to: target) } == .unsupported)
        #expect(try await shop.areAlive(id) == [true])
    }

    /// Each worker keeps one session of either kind, and goes through new ones until it is told of the move.
    @Test func whatWasAcknowledgedDuringTheCopyIsInTheTarget() async throws {
        let (shop, target) = (try await Shop(.vault), try await Backend.postgres.start(holdsSnapshots: true))
        _ = try await (0..<300).concurrentMap(width: 32) {
            try await shop.stores.sessions.save(tokens("1"), for: AccountID("old-\($0)"))
        }
        let manager = SessionManager(stores: shop.stores, authority: TokenAuthority { _ in tokens("\(UUID())") })
        let rounds = Atomic(0)
        let whileCopying = Mutex(Set<Int>())
        let workers = (0..<3).map { number in
            Task { @Sendable in
                let account = try AccountID("old-\(number)")
                var (token, dead, alive) = (Secret("access-1"), [Secret](), [Secret]())
                do {
                    while true {
                        token = try await manager.accessToken(for: account, rejected: token)
                        alive.append(try await shop.signIn("user-\(number)"))
                        alive[0] = try await shop.web.signIn(alive[0], as: account, device: "")
                        if alive.count > 2, case let oldest = alive.removeFirst() {
                            try await shop.web.signOut(oldest)
                            dead.append(oldest)
                        }
                        rounds.add(1, ordering: .relaxed)
                    }
                } catch let error as StoreError where error.code == .migrated {
                    return (account, token, dead, alive)
                }
            }
        }

        let (stores, _) = try await migrate(shop, to: target) { stage, _ in
            if stage != .deleting { whileCopying.withLock { _ = $0.insert(rounds.load(ordering: .relaxed)) } }
        }

        #expect(whileCopying.withLock { $0.count } > 1)
        for worker in workers {
            let (account, token, dead, alive) = try await worker.value
            #expect(try await stores.sessions.read(account).get()?.accessToken == token)
            for id in dead { #expect(try await stores.web().read(id) == .missing) }
            for id in alive { #expect(try await stores.web().read(id) != .missing) }
        }
        #expect(try await stores.sessions.accounts().count == 300)
        await manager.shutdown()
    }

    @Test func whatComesAndGoesDuringTheCopyDoesNotComeBack() async throws {
        let (shop, target) = (try await Shop(.vault), try await Backend.postgres.start(holdsSnapshots: true))
        try await shop.stores.sessions.save(tokens("1"), for: ada)
        try await shop.stores.secrets.save(Secret("x"), for: SecretID(service: "a", account: "first"))
        let sandbox = shop.running.sandbox
        let steps = Mutex(0)

        // The account is reported before the items are listed, and the first item after that.
        let (stores, _) = try await migrate(shop, to: target) { stage, progress in
            let isAdding = stage == .copying && progress.completed == 1
            guard isAdding || (stage == .verifying && progress.completed > 1) else { return }
            let command = try? sandbox.start(["secret", isAdding ? "set" : "delete", "brief"], input: [1])
            while command?.isRunning == true { usleep(1000) }
            steps.withLock { $0 += 1 }
        }

        #expect(steps.withLock { $0 } >= 2)
        #expect(try await stores.secrets.list().map(\.id.account) == ["first"])
    }
}
