import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import Keyberth

@Suite struct SaveRaceTests {
    @Test func aSaveThatWaitedForARejectionSaysThatItStoredNothing() async throws {
        let app = try await Metered(.vault)
        try await app.signIn("ada")
        let journal = app.stores.storage.journal
        let generation = try #require(try await journal.entry(for: ada)?.current)
        let held = try #require(try await journal.lock(generation.saveLock, waiting: .zero))
        let before = app.storage.cost.withLock { $0.locks }
        let saving = Task { try await app.stores.sessions.save(session("new"), for: ada) }
        try await waitUntil("the save to wait") { app.storage.cost.withLock { $0.locks } > before }
        try await journal.update(ada) { $0.signOut(at: .now, revoking: false, as: .rejected) }
        await held.release()
        #expect(await code { try await saving.value } == .signedOut)
    }
}
