import Foundation
import KeyberthHarness
import KeyberthTesting
import Testing

@testable import Keyberth

@Suite struct ReplacingTests {
    @Test func aSwitchRevokesTheOldTokensUnlessItKeepsThem() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("a"), as: rig.ada)
        try await manager.signIn(rig.session("a"), as: rig.bob, replacing: rig.ada)
        #expect(try await manager.finishPendingWork().isEmpty && rig.revoked.isEmpty)
        try await manager.signIn(rig.session("b"), as: rig.ada, replacing: rig.bob)
        #expect(rig.revoked == ["a"])
    }

    @Test(arguments: [StoreError.Code.timedOut, .unreachable, .system])
    func aRenameThatCannotReadTheOldTokensChangesNothing(_ failure: StoreError.Code) async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("a"), as: rig.ada)
        rig.backend.faults.fail(.read, with: failure)
        #expect(
            try await code { try await manager.signIn(rig.session("a"), as: rig.bob, replacing: rig.ada) } == failure)
        #expect(try await manager.finishPendingWork().isEmpty && rig.revoked.isEmpty)
        #expect(try await rig.stores.sessions.accounts() == [rig.ada])
    }

    @Test(arguments: [StoreError.Code.locked, .beforeFirstUnlock, .damaged, .newerFormat])
    func aSessionThatStaysUnreadableIsStillReplaced(_ failure: StoreError.Code) async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("a"), as: rig.ada)
        rig.backend.faults.fail(.read, with: failure)
        try await manager.signIn(rig.session("b"), as: rig.bob, replacing: rig.ada)
        #expect(try await rig.stores.sessions.accounts() == [rig.bob] && rig.revoked == ["a"])
    }

    @Test func aSwitchThatCannotFinishShowsNoNewAccount() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("a"), as: rig.ada)
        for (call, remaining) in [(Faults.Call.write, [rig.ada]), (.snapshotWrite, [])] {
            rig.backend.faults.fail(call, with: .system)
            #expect(
                try await code { try await manager.signIn(rig.session("b"), as: rig.bob, replacing: rig.ada) }
                    == .system)
            #expect(try await rig.stores.sessions.accounts() == remaining)
        }
    }

    @Test func aRenameWaitsForARefreshAndTakesItsTokens() async throws {
        let rig = try await Rig()
        let (manager, session) = (rig.manager(), rig.session("a", lifetime: 0))
        try await manager.signIn(session, as: rig.ada)
        let refresh = try await rig.startHeldRefresh(manager, of: "a")
        let hasty = rig.manager(on: try await rig.backend.open { $0.timeout = .milliseconds(20) })
        #expect(try await code { try await hasty.signIn(session, as: rig.bob, replacing: rig.ada) } == .timedOut)
        #expect(try await rig.stores.sessions.accounts() == [rig.ada])

        let rename = Rename(of: rig.ada, in: rig.stores.storage)
        let seen = try #require(try await rename.session(keptBy: session))
        rig.release()
        var tokens: [Secret?] = []
        try await rename.holding(seen, as: session) { latest, _ in tokens = [latest.accessToken, latest.refreshToken] }
        #expect(try await tokens == [refresh.value, Secret("a+")])

        try await manager.signIn(rig.session("a+"), as: rig.bob, replacing: rig.ada)
        #expect(try await manager.accessToken(for: rig.bob) == Secret("a+"))
        #expect(try await rig.records(of: rig.ada) == 0 && rig.revoked.isEmpty && rig.refreshed == ["a"])
        #expect(try await code { try await rename.holding(seen, as: session) { _, _ in } } == .conflict)
    }

    @Test(arguments: ["default", "home"]) func aRenameKeepsItsProvider(beside other: String) async throws {
        let rig = try await Rig()
        let providers = Dictionary(
            uniqueKeysWithValues: [other, "work"].map { name in
                (name, TokenAuthority(issuer: name) { _ in rig.session("from \(name)") })
            })
        let manager = SessionManager(stores: rig.stores, providers: providers)
        try await manager.signIn(rig.session("a", lifetime: 0), as: rig.ada, provider: "work")
        try await manager.signIn(rig.session("a", lifetime: 0), as: rig.bob, replacing: rig.ada)
        try await manager.signIn(rig.session("a", lifetime: 0), as: rig.bob, replacing: rig.bob)
        #expect(try await rig.records(of: rig.bob) == 1)
        #expect(
            try await code { try await manager.signIn(rig.session("a", lifetime: 0), as: rig.bob, replacing: rig.ada) }
                == .configuration)
        #expect(try await manager.accessToken(for: rig.bob) == Secret("from work"))
        await manager.shutdown()
    }

    @Test func aRenameOutlastsAFailureOfTheSnapshots() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("a"), as: rig.ada)
        rig.backend.faults.fail(.snapshotWrite, with: .unreachable, times: 100)
        try await manager.signIn(rig.session("a"), as: rig.bob, replacing: rig.ada)
        #expect(try await rig.stores.sessions.accounts() == [rig.bob])
        rig.backend.faults.clear()
        #expect(try await manager.finishPendingWork().isEmpty && rig.revoked.isEmpty)
    }

    @Test func aRenameThatHasWaitedYieldsToAMigration() async throws {
        let rig = try await Rig()
        let (storage, session) = (rig.stores.storage, rig.session("a"))
        try await rig.manager().signIn(session, as: rig.ada)
        let rename = Rename(of: rig.ada, in: storage)
        let seen = try #require(try await rename.session(keptBy: session))
        let held = try #require(try await storage.journal.lock(seen.generation.workLock, waiting: .zero))
        async let outcome = code { try await rename.holding(seen, as: session) { _, _ in Issue.record("It ran.") } }
        for _ in 0..<1000 { await Task.yield() }
        try await storage.fence.set(.moved(to: "postgres"))
        await held.release()
        #expect(try await outcome == .migrated)
    }
}
