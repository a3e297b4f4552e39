import Keyberth
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import KeyberthPostgres

@Suite struct WakingTests {
    @Test func onlyAJournalWriteThatEndsSnapshotsWakesTheirWatchers() async throws {
        let fleet = try await Fleet()
        let stores = try await fleet.replica()
        try await stores.sessions.save(session("1"), for: ada)
        let address = try ServerAddress(fleet.url, environment: [:], timeout: .seconds(60))
        let listener = ConnectionPool(to: address, size: 1, timeout: .seconds(60))
        try await listener.read { _ = try $0.run(Query("LISTEN keyberth")) }
        try await stores.storage.journal.update(ada) { $0.markExported() }
        try await fleet.sql("NOTIFY keyberth, 'between'")
        try await stores.storage.journal.update(ada) { $0.signOut(at: stores.storage.now(), revoking: false) }
        let heard = try await listener.read { connection in
            var payloads: [String] = []
            while payloads.count < 2 {
                try connection.call.check(waitingFor: "notifications")
                payloads += try connection.notifications(waiting: 50)
            }
            return payloads
        }
        #expect(heard == ["between", Sandbox.app])
    }
}
