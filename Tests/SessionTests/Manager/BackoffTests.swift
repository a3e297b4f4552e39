import Foundation
import Keyberth
import KeyberthHarness
import Testing

/// Each call has a manager of its own, as each process would.
@Suite struct BackoffTests {
    private func signIn(_ count: Int, on rig: Rig, lifetime: Double) async throws -> [AccountID] {
        let accounts = try (0..<count).map { try AccountID("user\($0)") }
        for account in accounts {
            try await rig.manager().signIn(rig.session("\(account)", lifetime: lifetime), as: account)
        }
        return accounts
    }

    @Test func aFailingRefreshIsAskedForLessAndLessOften() async throws {
        let rig = try await Rig()
        let accounts = try await signIn(2, on: rig, lifetime: 0)
        rig.fail(with: StoreError(.server, "It broke."))
        for _ in 0..<120 {
            let error = try await #require(throws: StoreError.self) {
                try await rig.manager().accessToken(for: accounts[0])
            }
            #expect(error.code == .server && error.message.hasPrefix("It broke."))
            rig.advance(5)
        }
        #expect((12...22).contains(rig.calls))
        rig.fail(with: nil)
        #expect(try await rig.manager().accessToken(for: accounts[1]) == Secret("user1+"))
        rig.advance(60)
        #expect(try await rig.manager().accessToken(for: accounts[0]) == Secret("user0+"))
    }

    @Test func aPauseThatTheServerAsksForHoldsForEveryAccount() async throws {
        let rig = try await Rig()
        let accounts = try await signIn(3, on: rig, lifetime: 50)
        rig.fail(with: StoreError(.server, "Slow down.", retryAfter: .seconds(300)))
        for account in accounts {
            let manager = rig.manager()
            #expect(try await manager.accessToken(for: account) == Secret("\(account)"))
            await manager.shutdown()
        }
        rig.fail(with: nil)
        rig.advance(200)
        let error = try await #require(throws: StoreError.self) {
            try await rig.manager().accessToken(for: accounts[1])
        }
        #expect(error.retryAfter == .seconds(100) && rig.calls == 1)
        rig.advance(100)
        for account in accounts { #expect(try await rig.manager().accessToken(for: account) == Secret("\(account)+")) }
    }

    @Test func aServerThatIsDownIsNotAskedOnceForEachAccount() async throws {
        let rig = try await Rig()
        let accounts = try await signIn(100, on: rig, lifetime: 0)
        rig.fail(with: StoreError(.unreachable, "Nobody is there."))
        for account in accounts {
            #expect(try await code { try await rig.manager().accessToken(for: account) } == .unreachable)
            rig.advance(0.5)
        }
        #expect(rig.calls < 15)
        rig.fail(with: nil)
        rig.advance(30)
        for account in accounts { #expect(try await rig.manager().accessToken(for: account) == Secret("\(account)+")) }
    }

    @Test func revocationsBackOffToHours() async throws {
        let rig = try await Rig()
        let account = try await signIn(1, on: rig, lifetime: 0)[0]
        rig.fail(with: StoreError(.server, "It broke."))
        try await rig.manager().signOut(account)
        for _ in 0..<24 * 12 {
            #expect(try await rig.manager().finishPendingWork().map(\.kind) == [.revocation, .deletion])
            rig.advance(300)
        }
        #expect((10...15).contains(rig.calls))
        rig.fail(with: nil)
        rig.advance(6 * 3600)
        #expect(try await rig.manager().finishPendingWork().isEmpty && rig.revoked == ["user0"])
    }

    @Test func revocationsKeepToAPauseThatTheServerAsksFor() async throws {
        let rig = try await Rig()
        let accounts = try await signIn(3, on: rig, lifetime: 0)
        rig.fail(with: StoreError(.server, "Slow down.", retryAfter: .seconds(30)))
        for account in accounts { #expect(try await rig.manager().signOut(account).count == 2) }
        rig.fail(with: nil)
        #expect(try await rig.manager().finishPendingWork().count == 6 && rig.calls == 1)
        rig.advance(30)
        #expect(try await rig.manager().finishPendingWork().isEmpty)
    }
}
