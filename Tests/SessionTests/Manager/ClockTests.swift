import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct ClockTests {
    private let month: Double = 31 * 86_400

    @Test func aJumpGivesUpNoRevocation() async throws {
        let rig = try await Rig()
        try await rig.manager().signIn(rig.session("t"), as: rig.ada)
        rig.fail(with: StoreError(.unreachable, "Nobody is there."))
        try await rig.manager().signOut(rig.ada)
        rig.advance(month)
        for _ in 0..<2 { #expect(try await rig.manager().finishPendingWork().count == 2) }
        #expect(try await SessionManager(stores: rig.stores).finishPendingWork().count == 2)
        rig.advance(-month)
        rig.fail(with: nil)
        #expect(try await rig.manager().finishPendingWork().isEmpty && rig.revoked == ["t"])
    }

    @Test func aJumpEndsNoSessionAndForgetsNoSignOut() async throws {
        let rig = try await Rig()
        let (gone, pruning) = (try AccountID("gone"), rig.manager { $0.idleLimit = .seconds(86_400) })
        try await pruning.signIn(rig.session("t"), as: rig.ada)
        try await pruning.signIn(
            AuthSession(accessToken: Secret("b"), expiresAt: rig.backend.clock.now + 3600), as: rig.bob)
        try await pruning.signOut(gone)
        // The second jump finds the first one's reading in the store.
        for _ in 0..<2 {
            rig.advance(month)
            for _ in 0..<2 {
                let report = try await rig.manager(on: rig.backend.open()) { $0.idleLimit = .seconds(86_400) }.prune()
                #expect(report.sessions + report.journalEntries == 0)
            }
            rig.advance(-month)
        }
        #expect(try await pruning.accessToken(for: rig.bob) == Secret("b"))
        #expect(try await rig.stores.sessions.accounts() == [rig.ada, rig.bob])
    }

    @Test func whatWasLongOverWhenItWasSavedIsPrunedAtOnce() async throws {
        let rig = try await Rig()
        try await rig.stores.sessions.save(
            AuthSession(accessToken: Secret("b"), expiresAt: rig.backend.clock.now - month), for: rig.bob)
        #expect(try await rig.manager().prune().sessions == 1)
    }

    @Test func replicasWhoseClocksDifferDoNotRefreshInTurn() async throws {
        let rig = try await Rig()
        let managers = [rig.manager(), rig.manager()]
        try await managers[0].signIn(rig.session("t", lifetime: 0), as: rig.ada)
        for _ in 0..<10 {
            for (manager, step) in zip(managers, [-7200.0, 7200]) {
                _ = try await manager.accessToken(for: rig.ada)
                rig.advance(step)
            }
        }
        #expect(rig.refreshed.count == 3)
    }

    @Test func aStoredSessionWithNoExpiryGoesByItsTokenOrFields() async throws {
        let rig = try await Rig()
        let end = Int(rig.backend.clock.now.timeIntervalSince1970) + 600
        try await rig.stores.sessions.save(
            AuthSession(accessToken: Secret(jwt(#"{"exp":\#(end)}"#)), refreshToken: Secret("a")), for: rig.ada)
        try await rig.stores.sessions.save(
            AuthSession(accessToken: Secret("b"), refreshToken: Secret("b"), fields: ["expires_at": Secret("\(end)")]),
            for: rig.bob)
        for (step, wanted) in [(0.0, []), (601, ["a", "b"])] {
            rig.advance(step)
            for account in [rig.ada, rig.bob] { _ = try await rig.manager().accessToken(for: account) }
            #expect(rig.refreshed == wanted)
        }
    }

    @Test(arguments: [Duration.seconds(Int.max), .seconds(Int.min), .zero, Duration(attoseconds: .max)])
    func noDurationCrashes(_ extreme: Duration) async throws {
        let rig = try await Rig { $0.timeout = extreme }
        let manager = rig.manager {
            ($0.serverTimeout, $0.refreshMargin, $0.retention, $0.idleLimit) = (extreme, extreme, extreme, extreme)
            $0.maximumConcurrentRefreshes = .min
        }
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        try await manager.waitUntilUnlocked(for: rig.ada, timeout: extreme)
        let failure = try await code { try await manager.accessToken(for: rig.ada, rejected: Secret("t")) }
        #expect(failure == nil || (failure == .timedOut && extreme <= .zero))
        #expect(await manager.shutdown().isEmpty || extreme <= .zero)
        rig.fail(with: StoreError(.server, "Slow down.", retryAfter: extreme))
        try await manager.prune()
        try await manager.signOut(rig.ada)
        try await manager.finishPendingWork()
        #expect(try await rig.stores.sessions.read(rig.ada) == .missing)
    }
}
