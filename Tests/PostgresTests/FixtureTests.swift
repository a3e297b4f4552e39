import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct FixtureTests {
    @Test func aDumpOfTheFirstSchemaOpensAndTakesWrites() async throws {
        let fleet = try await Fleet()
        try await fleet.sql(String(contentsOfFile: "\(Products.fixtures)/postgres/version-1.sql", encoding: .utf8))
        let stores = try await fleet.replica()
        #expect(try await stores.sessions.read(ada) == .value(session("1")))
        #expect(try await stores.storage.journal.entry(for: AccountID("bob"))?.signedOutAt != nil)
        for protection in Protection.all {
            let stored = try await stores.secrets.read(item(protection.description)).get()
            #expect(stored?.value == Secret("1234") && stored?.details.protection == protection)
        }
        #expect(try await stores.snapshots.read(WidgetID("today")).get()?.decode(Int.self) == 3)
        try await stores.sessions.save(session("2"), for: ada)
        #expect(try await stores.rekey().damaged == 0)
        #expect(try await fleet.replica().sessions.read(ada) == .value(session("2")))
    }
}
