import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// What a machine may do with the configuration of a store whose data has moved.
@Suite struct FormerConfigurationTests {
    @Test(arguments: ["vault", "postgres"]) func aStoreThatNeverGotTheDataIsNotTakenForItsTarget(_ backend: String)
        async throws
    {
        let (home, other) = (try await Household(), try await Household())
        let source = try await home.file("postgres")
        try await home.open(source).sessions.save(session("ada"), for: ada)
        try await other.migrate(source, to: other.file(backend))
        let stranger = try await home.file(backend)
        #expect(await failure { try await home.migrate(source, to: stranger) }?.code == .migrated)
        #expect(await failure { _ = try await home.open(stranger).sessions.read(ada) }?.code == .configuration)
    }

    @Test func itErasesNothing() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("postgres"), try await home.file("vault"))
        try await home.open(source).sessions.save(session("ada"), for: ada)
        try await home.migrate(source, to: target)
        #expect(try await home.sandbox.keyberth("--config", source, "erase", "--yes").status == 2)
        #expect(try await home.open(target).sessions.read(ada) == .value(session("ada")))
        for file in [target, source] {
            #expect(try await home.sandbox.keyberth("--config", file, "erase", "--yes").status == 0)
        }
    }

    @Test func aDatabaseThatWasNeverWrittenMovesToo() async throws {
        let home = try await Household()
        let target = try await home.file("postgres")
        try await home.migrate(home.file("postgres"), to: target)
        try await home.open(target).sessions.save(session("ada"), for: ada)
        #expect(try await home.open(target).sessions.accounts() == [ada])
    }
}
