import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// What a machine may do with the configuration of a store whose data has moved.
@Suite struct FormerConfigurationTests {
    @Test(arguments: ["vault", "postgres", "secret-service"]) func aStoreThatNeverGotTheDataIsNotTakenForItsTarget(
        _ backend: String
    )
        async throws
    {
        let (home, other) = (try await Household(withKeyring: true), try await Household(withKeyring: true))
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
        try FileManager.default.moveItem(atPath: "\(home.sandbox.home.path)/fleet.key", toPath: "\(source).key")
        #expect(
            try await home.sandbox.keyberth("--config", source, "erase", "--yes").errors.contains("Nothing was erased"))
        try FileManager.default.moveItem(atPath: "\(source).key", toPath: "\(home.sandbox.home.path)/fleet.key")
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

    @Test func thatOfAFormerSchemaErasesNothing() async throws {
        let home = try await Household()
        let (first, vault) = (try await home.file("postgres"), try await home.file("vault"))
        var second = try home.load(first)
        try await PrivatePostgres.shared().query("CREATE SCHEMA second", at: #require(second.sessions.url))
        second.sessions.options["schema"] = "second"
        try await home.open(first).sessions.save(session("ada"), for: ada)
        try await home.migrate(first, to: vault)
        try await Stores.migrate(
            from: home.load(vault), to: second, plugins: Backend.plugins,
            options: MigrationOptions(includesDeviceOnly: true))
        #expect(await failure { try await Stores.erase(home.load(first), plugins: Backend.plugins) }?.code == .migrated)
    }
}
