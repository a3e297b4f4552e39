import Foundation
import Keyberth
import KeyberthBackup
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// A sign-out's mark is all that keeps an earlier export from bringing the session back.
@Suite struct DamagedSignOutTests {
    private let passphrase = Secret("open sesame")

    /// Returns the export, which holds ada's session.
    private func exportAndSignOut(_ configuration: String, in home: Household) async throws -> String {
        let (stores, file) = (try await home.open(configuration), "\(home.sandbox.home.path)/backup")
        try await stores.sessions.save(session("ada"), for: ada)
        try await stores.exportBackup(
            to: file, passphrase: passphrase, options: ExportOptions(includesDeviceOnly: true))
        try await stores.sessions.remove(ada)
        return file
    }

    private func damageRow(setting change: String, ofKind kind: Int = 3, in home: Household, folder: String? = nil)
        async throws
    {
        let script = """
            import sqlite3, sys
            with sqlite3.connect(sys.argv[1]) as vault:
                assert vault.execute("UPDATE records SET \(change) WHERE kind = \(kind)").rowcount == 1
            """
        let run = try await ChildProcess.run(
            ["python3", "-c", script, "\(folder ?? home.sandbox.dataFolder)/vault.sqlite"], environment: [:])
        #expect(run.status == 0)
    }

    private func cutJournalFiles(in home: Household) throws {
        let folder = "\(home.sandbox.dataFolder)/journal-secret-service"
        for name in try FileManager.default.contentsOfDirectory(atPath: folder) where name.hasSuffix(".json") {
            let file = URL(filePath: "\(folder)/\(name)")
            try Data(contentsOf: file).dropLast(5).write(to: file)
        }
    }

    private func expectNoReturn(from file: String, to configuration: String, in home: Household) async throws {
        let stores = try await home.open(configuration)
        var options = SessionManager.Options()
        options.retention = .zero
        try await SessionManager(stores: stores, options: options).prune()
        #expect(try await stores.importBackup(from: file, passphrase: passphrase).sessions == 0)
        #expect(try await stores.sessions.read(ada) == .missing)
    }

    @Test(arguments: ["details = zeroblob(80)", "kind = 1"])
    func itStopsAMigrationAndARekeyBeforeTheyStart(_ change: String) async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        let file = try await exportAndSignOut(source, in: home)
        try await damageRow(setting: change, in: home)
        let stores = try await home.open(source)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)
        #expect(await failure { try await stores.rekey() }?.code == .damaged)
        let keyFile = try home.sandbox.write(String(repeating: "6b", count: 32), to: "next.key")
        let rekeyed = try await home.file("vault", with: #""keyFile": "\#(keyFile)""#)
        #expect(await failure { try await home.migrate(source, to: rekeyed) }?.code == .damaged)
        #expect(try await home.sandbox.keyberth("--config", source, "secret", "get", "none").status == 3)
        let findings = await stores.examine().filter { $0.severity != .ok }
        #expect(findings.contains { $0.subject == "journal" } && !findings.contains { $0.subject == "keys" })

        try await stores.sessions.remove(ada)
        try await home.migrate(source, to: target)
        try await expectNoReturn(from: file, to: target, in: home)
    }

    @Test func oneThatIsMisfiledMovesAfterARekey() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        let file = try await exportAndSignOut(source, in: home)
        try await damageRow(setting: "kind = 259", in: home)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)

        try await home.open(source).rekey()
        try await home.migrate(source, to: target)
        try await expectNoReturn(from: file, to: target, in: home)
    }

    @Test func aMisfiledItemDoesNotComeBackWithAMigration() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        try await home.open(source).secrets.save(Secret("old"), for: item("pin"))
        try await damageRow(setting: "kind = 768", ofKind: 256, in: home)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)

        try await home.open(source).rekey()
        try await home.migrate(source, to: target)
        #expect(try await home.open(target).text("pin") == "old")
        try await home.open(target).secrets.remove(item("pin"))
        try await home.migrate(target, to: source)
        #expect(try await home.open(source).text("pin") == nil)
    }

    @Test(arguments: ["account", "service"], [2, 3])
    func aSessionMisfiledByAnotherColumnMovesAfterARekey(_ column: String, _ kind: Int) async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        try await home.open(source).sessions.save(session("ada"), for: ada)
        try await damageRow(setting: "\(column) = zeroblob(length(\(column)))", ofKind: kind, in: home)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)

        try await home.open(source).rekey()
        try await home.migrate(source, to: target)
        #expect(try await home.open(target).sessions.read(ada).get()?.accessToken == session("ada").accessToken)
    }

    @Test(arguments: ["kind = kind + 1024", "details = zeroblob(80)"])
    func aSharedGroupsHiddenItemIsNotLeftInSilence(_ change: String) async throws {
        let home = try await Household()
        let group = #""accessGroups": ["family"]"#
        let (source, target) = (try await home.file("vault", more: group), try await home.file("postgres", more: group))
        let set = try await home.sandbox.keyberth(
            "--config", source, "secret", "set", "pin", "--group", "family", input: "old")
        try #require(set.status == 0)
        try await damageRow(
            setting: change, ofKind: 256, in: home, folder: "\(home.sandbox.home.path)/data/keyberth-groups/family")
        guard change.hasPrefix("kind") else {
            let skipped = try await home.migrate(source, to: target).skipped
            #expect(skipped.map(\.name) == [#"records with no readable name in the group "family" (1)"#])
            return
        }
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)
        try await home.open(source).rekey()
        #expect(try await home.migrate(source, to: target).sharedItems == 1)
    }

    @Test func aMisfiledSnapshotInAStoreOfItsOwnMovesAfterARekey() async throws {
        let home = try await Household()
        let source = try await home.file("postgres", more: #""snapshots": {"backend": "vault"}"#)
        let target = try await home.file("postgres", more: #""snapshots": {"backend": "postgres"}"#)
        let stores = try await home.open(source)
        try await stores.sessions.save(session("ada"), for: ada)
        let owner = try await stores.sessions.owner(for: ada)
        try await stores.snapshots.publish(WidgetSnapshot(content: "walks", owner: owner), to: WidgetID("today"))
        try await damageRow(setting: "kind = kind + 1024", ofKind: 257, in: home)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)

        try await stores.rekey()
        #expect(try await home.migrate(source, to: target).snapshots == 1)
    }

    @Test func itStopsAMigrationOutOfTheKeyring() async throws {
        let home = try await Household(withKeyring: true)
        let (source, target) = (try await home.file("secret-service"), try await home.file("vault"))
        let file = try await exportAndSignOut(source, in: home)
        try cutJournalFiles(in: home)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .damaged)
        #expect(try await home.open(source).examine().contains { $0.subject == "journal" })

        try await home.open(source).sessions.remove(ada)
        try await home.migrate(source, to: target)
        try await expectNoReturn(from: file, to: target, in: home)
    }

    @Test func aSignInThatFailsDoesNotForgetIt() async throws {
        let home = try await Household(withKeyring: true)
        let source = try await home.file("secret-service")
        let file = try await exportAndSignOut(source, in: home)
        try cutJournalFiles(in: home)
        let storage = try await home.open(source).storage
        let generation = Generation()
        try await storage.apply([
            .transition(ada, { $0.beginSignIn(generation, at: .now) }),
            .transition(ada, { $0.finish([.deletion], of: generation) }),
        ])
        try await expectNoReturn(from: file, to: source, in: home)
    }
}
