import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct FormatTests {
    private let session = AuthSession(
        accessToken: Secret("access-1"), refreshToken: Secret("refresh-1"),
        expiresAt: Date(timeIntervalSince1970: 1_800_003_600), scope: "walks 산책", fields: ["id_token": Secret("id-1")])

    private func fixture(_ name: String) throws -> [UInt8] {
        Array(try Data(contentsOf: URL(fileURLWithPath: "\(Products.fixtures)/session/\(name)")))
    }

    @Test func theReleasedRecordsOpen() throws {
        #expect(try SessionRecord(decoding: Secret(bytes: fixture("session.bin"))) == SessionRecord(session))
        let spooled = SessionRecord(
            session, refreshedAt: Date(timeIntervalSince1970: 1_800_000_000), spent: Secret("refresh-0"))
        #expect(try SessionRecord(decoding: Secret(bytes: fixture("spool.bin"))) == spooled)
    }

    @Test func theNotesOfARecordNameItsIssuer() async throws {
        let rig = try await Rig()
        try await rig.stores.sessions.save(session, for: rig.ada)
        let storage = rig.stores.storage
        let id = SecretID.session(rig.ada, try #require(await SessionReader(storage).session(of: rig.ada)).generation)
        try await storage.store.write(
            Secret(bytes: fixture("notes.bin")), to: id, details: storage.details, expecting: nil)
        let stored = AuthSession(accessToken: Secret("access-1"), refreshToken: Secret("refresh-1"))
        #expect(try await rig.stores.sessions.read(rig.ada) == .value(stored))
        #expect(
            try await code { try await rig.manager().accessToken(for: rig.ada, rejected: stored.accessToken) }
                == .configuration)
        let own = rig.manager(issuer: "https://ID.example.com:443/token/")
        #expect(try await own.accessToken(for: rig.ada, rejected: stored.accessToken) == Secret("refresh-1+"))
    }

    @Test func aRecordThatIsCutShortOrNewerIsRefused() async throws {
        let bytes = try fixture("spool.bin")
        for spoiled in bytes.indices.map({ Array(bytes[..<$0]) }) + [bytes + [0]] {
            #expect(try await code { try SessionRecord(decoding: Secret(bytes: spoiled)) } == .damaged)
        }
        #expect(try await code { try SessionRecord(decoding: Secret(bytes: [2] + bytes[1...])) } == .newerFormat)
    }

    @Test func theReleasedJournalOpens() async throws {
        let journal = FileJournal(folder: "\(Products.fixtures)/journal", timeout: .seconds(60))
        let entries = try await journal.entries(onlyWithPendingWork: false)
        #expect(entries.keys.sorted().map(\.description) == ["ada", "bob", "eve"])
        #expect(
            try await journal.entries(onlyWithPendingWork: true).keys.sorted().map(\.description) == ["bob", "eve"])
        #expect(try await journal.entry(for: AccountID("ada"))?.isSettled == true)
        let bob = try #require(entries[AccountID("bob")])
        #expect(bob.current == nil && bob.signedOutAt == 1_800_000_000)
        #expect(bob.ended.map(\.work) == [[.snapshots, .revocation, .deletion]])
        #expect(try entries[AccountID("eve")]?.refresh == .running(7))
    }

}
