import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTesting
import Synchronization
import Testing

@Suite struct TokenTests {
    @Test func aTokenIsRefreshedWhenNearlyExpiredOrRejected() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("t"), as: rig.ada)
        rig.backend.clock.advance(by: .seconds(3530))
        #expect(try await manager.accessToken(for: rig.ada) == Secret("t"))
        rig.backend.clock.advance(by: .seconds(20))
        #expect(try await manager.accessToken(for: rig.ada) == Secret("t+"))
        #expect(try await manager.accessToken(for: rig.ada, rejected: Secret("t")) == Secret("t+"))
        #expect(try await manager.accessToken(for: rig.ada, rejected: Secret("t+")) == Secret("t++"))
        #expect(rig.refreshed == ["t", "t+"])
    }

    @Test func aFailedEarlyRefreshStillGivesAValidToken() async throws {
        struct AppError: Error {}
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("t", lifetime: 50), as: rig.ada)
        rig.server.withLock { $0.failure = AppError() }
        #expect(try await manager.accessToken(for: rig.ada) == Secret("t"))
        rig.backend.clock.advance(by: .seconds(50))
        await #expect(throws: AppError.self) { try await manager.accessToken(for: rig.ada) }
        #expect(try await rig.stores.sessions.accounts() == [rig.ada])
    }

    @Test func aReadOnlyManagerNeverRefreshes() async throws {
        let rig = try await Rig()
        let reader = rig.manager { $0.isReadOnly = true }
        try await rig.stores.sessions.save(rig.session("t", lifetime: 5), for: rig.ada)
        #expect(try await reader.accessToken(for: rig.ada) == Secret("t"))
        #expect(try await code { try await reader.accessToken(for: rig.ada, rejected: Secret("t")) } == .expired)
        rig.backend.clock.advance(by: .seconds(6))
        #expect(try await code { try await reader.accessToken(for: rig.ada) } == .expired)
        #expect(rig.refreshed.isEmpty)
        _ = try await rig.manager().accessToken(for: rig.ada)
        #expect(try await reader.accessToken(for: rig.ada) == Secret("t+"))
    }

    @Test func waitingEndsAtTheUnlockTheDeadlineOrACancellation() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("t"), as: rig.ada)
        rig.backend.lock.lockAll()
        let waiters = (0..<2).map { _ in
            Task { try await manager.waitUntilUnlocked(for: rig.ada, timeout: .seconds(600)) }
        }
        #expect(
            try await code { try await manager.waitUntilUnlocked(for: rig.ada, timeout: .milliseconds(30)) }
                == .beforeFirstUnlock)
        waiters[0].cancel()
        await #expect(throws: CancellationError.self) { try await waiters[0].value }
        rig.backend.lock.unlock()
        try await waiters[1].value
    }

    @Test func oneSlowAccountDelaysNoOther() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("slow", lifetime: 0), as: rig.ada)
        let slow = try await rig.startHeldRefresh(manager, of: "slow")
        try await manager.signIn(rig.session("b", lifetime: 0), as: rig.bob)
        #expect(try await manager.accessToken(for: rig.bob) == Secret("b+"))
        #expect(try await manager.signOut(rig.bob).isEmpty)
        rig.release()
        #expect(try await slow.value == Secret("slow+"))
    }

    @Test func aClockSetBackCausesOneRefreshAndNoSignOut() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        _ = try await manager.accessToken(for: rig.ada)
        rig.backend.clock.advance(by: .seconds(-365 * 86_400))
        for _ in 0..<2 { #expect(try await manager.accessToken(for: rig.ada) == Secret("t++")) }
        try await manager.signOut(rig.ada)
        rig.backend.clock.advance(by: .seconds(-86_400))
        #expect(try await manager.prune().journalEntries == 0)
        #expect(try await rig.stores.sessions.read(rig.ada) == .missing)
    }

    @Test func aReplyThatCannotBeWrittenKeepsItsTurnUntilItIs() async throws {
        let rig = try await Rig { $0.timeout = .milliseconds(20) }
        let manager = rig.manager()
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        let call = try await rig.startHeldRefresh(manager, of: "t")
        rig.backend.faults.fail(.write, with: .system, times: .max)
        rig.release()
        #expect(try await code { try await call.value } == .system)
        #expect(try await manager.finishPendingWork().map(\.kind) == [.adoption])
        let rival = rig.manager(on: try await rig.backend.open()) {
            ($0.serverTimeout, $0.shortestLateness) = (.milliseconds(10), .zero)
        }
        #expect(try await code { try await rival.accessToken(for: rig.ada) } == .timedOut)
        #expect(await manager.shutdown().map(\.obstacle.code) == [.system])
        rig.backend.lock.lockAll()
        rig.backend.faults.clear()
        try await waitUntil("the reply to be spooled") { await manager.shutdown().isEmpty }
        rig.backend.lock.unlock()
        #expect(try await rival.accessToken(for: rig.ada) == Secret("t+"))
        #expect(rig.refreshed == ["t"])
    }

    @Test func eventsTellWhatHappenedInOrder() async throws {
        let rig = try await Rig()
        let manager = rig.manager()
        let events = manager.events()
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        _ = try await manager.accessToken(for: rig.ada)
        try await manager.signIn(rig.session("b", lifetime: 0), as: rig.bob, replacing: rig.ada)
        try await manager.signOut(rig.ada)
        rig.server.withLock { $0.failure = StoreError(.rejected, "No.") }
        #expect(try await code { try await manager.accessToken(for: rig.bob) } == .signedOut)
        let seen = await events.prefix(5).reduce(into: []) { $0.append("\($1.account) \($1.kind)") }
        #expect(seen == ["ada signedIn", "ada refreshed", "ada signedOut", "bob signedIn", "bob rejected"])
    }

    @Test func diagnosticsNameOperationsAndNoValues() async throws {
        let log = Mutex<[DiagnosticEvent]>([])
        let rig = try await Rig { $0.diagnostics = { event in log.withLock { $0.append(event) } } }
        let manager = rig.manager()
        try await manager.signIn(rig.session("hunter2", lifetime: 0), as: rig.ada)
        _ = try await manager.accessToken(for: rig.ada)
        rig.backend.lock.lockAll()
        _ = try await rig.stores.sessions.read(rig.ada)
        rig.backend.lock.unlock()
        try await manager.signOut(rig.ada)
        let events = log.withLock { $0 }
        #expect(
            events.map { "\($0.operation) \($0.outcome)" } == [
                "session.save ok", "session.read ok", "session.refresh ok", "session.read beforeFirstUnlock",
                "session.revoke ok", "session.signOut ok",
            ])
        #expect(events.allSatisfy { $0.backend == "memory" && $0.duration > .zero })
        #expect(events[1].protection == .afterFirstUnlock)
        #expect(!"\(events)".contains("hunter2") && !"\(events)".contains("ada"))
    }

    @Test func aSaveIsOneWriteAndLeavesTheJournalAlone() async throws {
        let rig = try await Rig()
        try await rig.stores.sessions.save(rig.session("1"), for: rig.ada)
        for call in [Faults.Call.journalWrite, .remove] { rig.backend.faults.fail(call, with: .system) }
        try await rig.stores.sessions.save(rig.session("2"), for: rig.ada)
        #expect(try await rig.stores.sessions.read(rig.ada).get()?.accessToken == Secret("2"))
    }
}
