import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTesting
import Testing

@Suite struct CleanupTests {
    @Test func theManagerFinishesPendingWorkByItself() async throws {
        let rig = try await Rig()
        let manager = rig.manager { $0.worksInBackground = true }
        try await manager.signIn(rig.session("t"), as: rig.ada)
        rig.backend.lock.lockAll()
        let pending = try await manager.signOut(rig.ada)
        #expect(pending.map(\.kind) == [.revocation, .deletion] && pending[0].obstacle.code == .beforeFirstUnlock)
        rig.backend.lock.unlock()
        try await waitUntil("the clean-up") { try await rig.records(of: rig.ada) == 0 }
        #expect(rig.revoked == ["t"])
        withExtendedLifetime(manager) {}
    }

    @Test func aSignOutWaitsForARivalCleanUpAndReportsNothingPending() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        for round in 0..<30 {
            try await manager.signIn(rig.session("\(round)"), as: rig.ada)
            async let rival = manager.signOut(rig.ada)
            #expect(try await manager.signOut(rig.ada) + rival == [])
        }
        #expect(rig.revoked.count == 30)
    }

    @Test func oneSlowRevocationDelaysNoOther() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        for account in [rig.ada, rig.bob] { try await manager.signIn(rig.session("\(account)"), as: account) }
        rig.backend.lock.lockAll()
        for account in [rig.ada, rig.bob] { try await manager.signOut(account) }
        rig.backend.lock.unlock()
        rig.server.withLock { $0.held = ["ada"] }
        async let pending = manager.finishPendingWork()
        try await waitUntil("the other revocation") { rig.revoked == ["bob"] }
        rig.release()
        #expect(try await pending.isEmpty)
    }

    @Test func aSignInDoesNotWaitForTheLastSessionsRevocation() async throws {
        let rig = try await Rig { $0.timeout = .seconds(600) }
        let manager = rig.manager()
        try await manager.signIn(rig.session("old"), as: rig.ada)
        rig.server.withLock { $0.held = ["old"] }
        async let pending = manager.signOut(rig.ada)
        try await waitUntil("the revocation") { rig.server.withLock { $0.calls == 1 } }
        try await manager.signIn(rig.session("new"), as: rig.ada)
        rig.release()
        #expect(try await pending.isEmpty && rig.revoked == ["old"])
    }

    @Test func aCredentialThatCannotBeRevokedIsDroppedAfterThirtyDays() async throws {
        struct Leaky: Error { let token = "hunter2" }
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("t"), as: rig.ada)
        rig.server.withLock { $0.failure = Leaky() }
        #expect(try await !"\(manager.signOut(rig.ada))".contains("hunter2"))
        rig.backend.clock.advance(by: .seconds(29 * 86_400))
        #expect(try await manager.finishPendingWork().count == 2)
        rig.advance(2 * 86_400)
        #expect(try await manager.finishPendingWork().count == 2)
        rig.advance(7200)
        #expect(try await manager.finishPendingWork().isEmpty && rig.calls == 4)
        #expect(try await rig.records(of: rig.ada) == 0)
    }

    @Test func tokensThatAreSignedInAgainAreNotRevoked() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("t"), as: rig.ada)
        rig.backend.lock.lockAll()
        try await manager.signOut(rig.ada)
        rig.backend.lock.unlock()
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        #expect(try await manager.accessToken(for: rig.ada) == Secret("t+"))
        #expect(try await manager.finishPendingWork().isEmpty && rig.revoked.isEmpty)
    }

    @Test func pruningRemovesOnlyWhatIsOfNoMoreUse() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        let (gone, eternal) = (try AccountID("gone"), try AccountID("eternal"))
        try await manager.signIn(rig.session("refreshable"), as: rig.ada)
        try await manager.signIn(AuthSession(accessToken: Secret("b"), expiresAt: rig.backend.clock.now), as: rig.bob)
        try await manager.signIn(AuthSession(accessToken: Secret("e")), as: eternal)
        try await manager.signIn(rig.session("g"), as: gone)
        try await manager.signOut(gone)
        let early = try await manager.prune()
        #expect(early.sessions == 0 && early.journalEntries == 0)
        rig.backend.clock.advance(by: .seconds(31 * 86_400))
        #expect(try await manager.prune() == early)
        rig.advance(3600)
        let late = try await manager.prune()
        #expect(late.sessions == 1 && late.journalEntries == 1)
        #expect(try await rig.stores.sessions.accounts() == [rig.ada, eternal])
        #expect(try await rig.stores.sessions.read(gone) == .missing)
        #expect(try await rig.manager { $0.idleLimit = .seconds(86_400) }.prune().sessions == 1)
        #expect(try await rig.records(of: rig.ada) + rig.records(of: rig.bob) == 0)
    }

    @Test func aManagerWithNoProviderLeavesTheRevocationToOneThatHasIt() async throws {
        let rig = try await Rig()
        let plain = SessionManager(stores: rig.stores)
        try await rig.manager().signIn(rig.session("a"), as: rig.ada)
        try await plain.signIn(rig.session("b"), as: rig.bob)
        #expect(try await plain.signOut(rig.ada).map(\.kind) == [.revocation, .deletion])
        #expect(try await plain.signOut(rig.bob).isEmpty)
        await plain.shutdown()
        #expect(try await rig.manager().finishPendingWork().isEmpty && rig.revoked == ["a"])
    }

    @Test func aSessionWithNoTokenYetIsIdleFromItsSignIn() async throws {
        let rig = try await Rig()
        let manager = rig.manager { $0.idleLimit = .seconds(1800) }
        var session = AuthSession(refreshToken: Secret("a"))
        session.expiresAt = rig.backend.clock.now - 3600
        try await manager.signIn(session, as: rig.ada)
        #expect(try await manager.prune().sessions == 0)
        rig.advance(1801)
        #expect(try await manager.prune().sessions == 1)
    }

    @Test func aSessionThatIsSavedDuringARefreshIsRefreshedInItsTurn() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("a", lifetime: 0), as: rig.ada)
        let call = try await rig.startHeldRefresh(manager, of: "a")
        try await rig.stores.sessions.save(AuthSession(refreshToken: Secret("b")), for: rig.ada)
        rig.release()
        #expect(try await call.value == Secret("b+"))
    }
}
