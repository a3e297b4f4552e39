import Foundation
import Keyberth
import KeyberthHarness
import Synchronization
import Testing

/// The server is held for as long as each test likes, so a call that returns has not waited for it.
@Suite struct BoundsTests {
    private func signInHeld(_ count: Int, on rig: Rig, through manager: SessionManager) async throws -> [AccountID] {
        let accounts = try (0..<count).map { try AccountID("user\($0)") }
        for account in accounts { try await manager.signIn(rig.session("\(account)", lifetime: 0), as: account) }
        rig.server.withLock { $0.held = Set(accounts.map(\.description)) }
        return accounts
    }

    @Test func aValidTokenDoesNotWaitForASlowRefresh() async throws {
        let rig = try await Rig()
        let manager = rig.manager { $0.serverTimeout = .seconds(600) }
        try await manager.signIn(rig.session("t", lifetime: 50), as: rig.ada)
        #expect(try await rig.startHeldRefresh(manager, of: "t").value == Secret("t"))
        #expect(try await manager.accessToken(for: rig.ada) == Secret("t"))
        rig.release()
        try await waitUntil("the new token") { try await manager.accessToken(for: rig.ada) == Secret("t+") }
        #expect(rig.refreshed == ["t"])
    }

    @Test func aLateReplyIsSavedAndNobodySendsTheTokenMeanwhile() async throws {
        let rig = try await Rig()
        let manager = rig.manager { ($0.serverTimeout, $0.shortestLateness) = (.milliseconds(20), .seconds(600)) }
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        #expect(try await code { try await rig.startHeldRefresh(manager, of: "t").value } == .timedOut)
        let later = [manager, rig.manager()].map { manager in Task { try await manager.accessToken(for: rig.ada) } }
        rig.release()
        for call in later { #expect(try await call.value == Secret("t+")) }
        #expect(rig.refreshed == ["t"])
    }

    @Test func aReplyThatNeverComesFreesTheTurn() async throws {
        let rig = try await Rig()
        let manager = rig.manager { ($0.serverTimeout, $0.shortestLateness) = (.milliseconds(20), .zero) }
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        #expect(try await code { try await rig.startHeldRefresh(manager, of: "t").value } == .timedOut)
        #expect(await manager.shutdown().isEmpty)
        rig.release()
        #expect(try await rig.manager().accessToken(for: rig.ada) == Secret("t+"))
    }

    @Test func refreshesWaitHereAndNotAtTheServer() async throws {
        let rig = try await Rig()
        let load = Mutex((now: 0, most: 0))
        // All of them together take far longer than the time-out.
        let authority = TokenAuthority { session in
            load.withLock { $0 = ($0.now + 1, max($0.most, $0.now + 1)) }
            defer { load.withLock { $0.now -= 1 } }
            try await Task.sleep(for: .milliseconds(100))
            return rig.session("new")
        }
        var options = SessionManager.Options()
        (options.serverTimeout, options.worksInBackground) = (.seconds(3), false)
        let manager = SessionManager(stores: rig.stores, authority: authority, options: options)
        let calls = try await signInHeld(1000, on: rig, through: manager).map { account in
            Task { try await manager.accessToken(for: account) }
        }
        for call in calls { #expect(try await call.value == Secret("new")) }
        #expect((2...16).contains(load.withLock { $0.most }))
    }

    @Test func nothingQueuesBehindAServerThatIsSilent() async throws {
        let rig = try await Rig()
        let manager = rig.manager {
            ($0.serverTimeout, $0.shortestLateness, $0.maximumConcurrentRefreshes) = (
                .milliseconds(50), .seconds(600), 2
            )
        }
        let accounts = try await signInHeld(10, on: rig, through: manager)
        let calls = accounts.map { account in Task { try await manager.accessToken(for: account) } }
        for call in calls { #expect(try await code { try await call.value } == .timedOut) }
        #expect(rig.refreshed.count == 2)
        rig.release()
        await manager.shutdown()
        for account in accounts { #expect(try await rig.manager().accessToken(for: account) == Secret("\(account)+")) }
        #expect(rig.refreshed.count == 10)
    }

    @Test func aShutdownWaitsForWhatWasSentAndSendsNothingMore() async throws {
        let rig = try await Rig()
        let manager = rig.manager { ($0.maximumConcurrentRefreshes, $0.worksInBackground) = (1, true) }
        try await manager.signIn(rig.session("t", lifetime: 0), as: rig.ada)
        try await manager.signIn(rig.session("b", lifetime: 0), as: rig.bob)
        try await rig.startHeldRefresh(manager, of: "t").cancel()
        let queued = Task { try await manager.accessToken(for: rig.bob) }
        let shutdown = Task {
            (await manager.shutdown(), try await Task { try await rig.stores.sessions.read(rig.ada) }.value)
        }
        shutdown.cancel()
        #expect(try await code { try await queued.value } == .unreachable)
        rig.release()
        let (unsaved, stored) = try await shutdown.value
        #expect(try unsaved.isEmpty && stored.get()?.refreshToken == Secret("t+"))
        #expect(try await manager.accessToken(for: rig.ada) == Secret("t+"))
        #expect(try await code { try await manager.accessToken(for: rig.bob) } == .unreachable)
        #expect(rig.refreshed == ["t"])
    }

    @Test func allRevocationsOfOneCallShareOneTimeOut() async throws {
        let rig = try await Rig()
        let manager = rig.manager { $0.serverTimeout = .milliseconds(100) }
        let accounts = try await signInHeld(40, on: rig, through: manager)
        rig.backend.lock.lockAll()
        for account in accounts { try await manager.signOut(account) }
        rig.backend.lock.unlock()
        #expect(try await manager.finishPendingWork().count { $0.kind == .revocation } == 40)
        #expect((1...8).contains(rig.calls))

        let before = rig.calls
        for round in 0..<4 {
            rig.server.withLock { _ = $0.held.insert("ada\(round)") }
            try await manager.signIn(rig.session("ada\(round)"), as: rig.ada)
            #expect(try await manager.signOut(rig.ada).map(\.obstacle.code) == [.timedOut, .timedOut])
        }
        #expect(rig.calls - before <= 4)
        rig.release()
        #expect(try await rig.manager().finishPendingWork().isEmpty && rig.revoked.count == 44)
    }

    @Test func openingDoesALittleOfTheCleanUpAndTheRestFollows() async throws {
        let rig = try await Rig()
        let accounts = try await signInHeld(200, on: rig, through: rig.manager())
        rig.backend.faults.fail(.snapshotWrite, with: .system, times: .max)
        for account in accounts { try await rig.stores.sessions.remove(account) }
        rig.backend.faults.clear()
        let slow = SlowSnapshots(base: rig.stores.snapshots)
        let plugin = StorePlugin(name: "memory-snapshots", refusingSecretsBecause: "") { _ in slow }
        _ = try await Stores.open(rig.backend.configuration(), plugins: [plugin] + rig.backend.plugins)
        let journal = rig.stores.storage.journal
        #expect((100..<200).contains(try await journal.entries(onlyWithPendingWork: true).count))
        try await waitUntil("the rest") { try await journal.entries(onlyWithPendingWork: true).isEmpty }
    }
}

private struct SlowSnapshots: WidgetSnapshotStore {
    let base: any WidgetSnapshotStore

    func blank(ownedBy owner: SnapshotOwner) async throws {
        try await Task.sleep(for: .milliseconds(15))
        try await base.blank(ownedBy: owner)
    }

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }
    func remove(_ widget: WidgetID) async throws { try await base.remove(widget) }
    func widgets() async throws -> [WidgetID] { try await base.widgets() }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await base.publish(snapshot, to: widget)
    }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        base.changes(of: widget)
    }
}
