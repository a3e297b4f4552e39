import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// Shared access groups in a migration.
@Suite struct MovingGroupTests {
    private let groups = #""accessGroups": ["G"]"#

    @Test(arguments: ["vault", "postgres"]) func aWriteAfterTheSwitchIsRefused(_ backend: String) async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file(backend, more: groups), try await home.file("postgres", more: groups)
        )
        let old = try await home.open(source).secrets(in: "G")
        try await old.save(Secret("old"), for: item("a"))
        try await home.migrate(source, to: target)
        #expect(await failure { try await old.save(Secret("new"), for: item("a")) }?.code == .migrated)
        #expect(await failure { try await old.remove(item("a")) }?.code == .migrated)
    }

    @Test func whatChangesAfterAKillArrives() async throws {
        for moment in 1... {
            let home = try await Household()
            let (source, target) = (
                try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
            )
            try await home.open(source).sessions.save(session("ada"), for: ada)
            let old = try await home.open(source).secrets(in: "G")
            for name in ["a", "b"] { try await old.save(Secret("old"), for: item(name)) }
            guard try await home.migrate(source, to: target, dyingAt: moment) else { return #expect(moment > 2) }
            let refusal = await failure {
                try await old.save(Secret("new"), for: item("a"))
                try await old.remove(item("b"))
            }
            try await home.migrate(source, to: target)
            let new = try await home.open(target).secrets(in: "G")
            let found = try await [new.read(item("a")), new.read(item("b"))].map { try $0.get()?.value.revealText() }
            #expect(found == (refusal == nil ? ["new", nil] : ["old", "old"]), "at \(moment)")
        }
    }

    @Test func aTargetWhoseGroupIsUnmadeIsFinished() async throws {
        let home = try await Household()
        let key = #""key": "passphrase""#
        let (source, target) = (
            try await home.file("postgres", more: groups), try await home.file("vault", with: key, more: groups)
        )
        try await home.open(source).secrets(in: "G").save(Secret("v"), for: item("a"))
        _ = try await home.unchecked(home.file("vault", with: key)).initialize(passphrase: Secret(Backend.passphrase))
        let outcome = try await home.sandbox.keyberth(
            "--config", source, "migrate", "--to", target, "--target-passphrase-file",
            home.sandbox.write(Backend.passphrase, to: "phrase"))
        #expect(outcome.status == 0, "\(outcome.errors)")
        #expect(try await home.open(target).secrets(in: "G").read(item("a")).get()?.value == Secret("v"))
    }

    @Test func aLockDuringTheCopyLeavesTheSourceInUse() async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
        )
        let old = try await home.open(source)
        try await old.sessions.save(session("ada"), for: ada)
        try await old.secrets(in: "G").save(
            Secret("v"), for: item("a"), options: SecretOptions(protection: .whenUnlocked))
        let (copying, goOn) = (AsyncStream<Void>.makeStream(), DispatchSemaphore(value: 0))
        let migration = Task {
            defer { copying.continuation.finish() }
            return await failure {
                try await home.migrate(source, to: target) { _, _ in
                    copying.continuation.finish()
                    goOn.wait()
                    goOn.signal()
                }
            }
        }
        for await _ in copying.stream {}
        let locking = await failure { try await old.lock() }
        goOn.signal()
        #expect(await migration.value?.code == .locked && locking == nil)
        #expect(try await home.open(source).sessions.read(ada) == .value(session("ada")))
        #expect(
            await failure { _ = try await home.unchecked(target).secrets(in: "G").read(item("a")) }?.code == .migrated)
    }

    @Test func anExpiredItemOfTheTargetGivesWay() async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
        )
        try await home.open(source).secrets(in: "G").save(Secret("live"), for: item("a"))
        try await Household().open(target).secrets(in: "G").save(
            Secret("old"), for: item("a"), options: SecretOptions(expiresAt: Date(timeIntervalSinceNow: -5)))
        #expect(try await home.migrate(source, to: target).sharedItems == 1)
        #expect(try await home.open(target).secrets(in: "G").read(item("a")).get()?.value == Secret("live"))
    }

    @Test func aGroupsErrorLetsNoOlderCopyIn() async throws {
        let home = try await Household()
        let live = try home.load(try await home.file("postgres", more: groups))
        let copy = try home.load(try await home.file("postgres", more: groups))
        var alone = live
        alone.accessGroups = []
        let early = try await Stores.open(alone, plugins: Backend.plugins)
        try await early.sessions.save(session("bob"), for: bob)
        _ = try await early.addRecoveryCode()
        let server = try await PrivatePostgres.shared()
        try await server.query(server.dump(#require(live.sessions.url)), at: #require(copy.sessions.url))
        let stores = try await Stores.open(live, plugins: Backend.plugins)
        try await stores.secrets(in: "G").save(Secret("v"), for: item("a"))
        try await stores.sessions.remove(bob)
        #expect(await failure { _ = try await Stores.open(copy, plugins: Backend.plugins) }?.code == .configuration)
    }

    @Test(arguments: [("vault", "postgres"), ("vault", "secret-service"), ("postgres", "postgres")])
    func aGroupThatAnotherAppMovedIsNotTheAppsOwnData(from old: String, to new: String) async throws {
        let home = try await Household(withKeyring: true)
        let (source, target) = (try await home.file(old, more: groups), try await home.file(new, more: groups))
        let stores = try await home.open(source)
        try await stores.secrets.save(Secret("v"), for: item("own"))
        try await stores.secrets(in: "G").save(Secret("v"), for: item("a"))
        let others = try [source, target].map { file in
            let text = try String(contentsOfFile: file, encoding: .utf8).replacing(
                Sandbox.app, with: "com.example.other")
            return try home.load(try home.sandbox.write(text, to: "\(file).other"))
        }
        try await Stores.migrate(
            from: others[0], to: others[1], plugins: Backend.plugins,
            options: MigrationOptions(includesDeviceOnly: true))
        // As release 1.0.0 leaves the folder, with a database that can no longer be asked.
        for name in ["backend.json", "backend.none", "postgres.places"] {
            try? FileManager.default.removeItem(atPath: "\(home.sandbox.dataFolder)/\(name)")
        }
        if old == "postgres" {
            try home.sandbox.write(
                #"{"backend": "postgres", "url": "host=\#(home.sandbox.home.path)/run"}"#,
                to: "\(home.sandbox.dataFolder)/backend.json")
        }
        #expect(await failure { _ = try await home.open(target) }?.code == .configuration)
        #expect(try await home.open(source).text("own") == "v")
    }

    @Test func anAppWithOnlySharedItemsFollowsAFailover() async throws {
        let home = try await Household()
        let file = try await home.file("postgres", more: groups)
        try await home.open(file).secrets(in: "G").save(Secret("v"), for: item("a"))
        let record = "\(home.sandbox.dataFolder)/backend.json"
        let text = try String(contentsOfFile: record, encoding: .utf8)
        try #require(text.contains("/run"))
        try home.sandbox.write(text.replacing("/run", with: "/gone"), to: record)
        #expect(try await home.open(file).secrets(in: "G").read(item("a")).get()?.value == Secret("v"))
    }

    @Test func aGroupsItemsDoNotVouchForAnEmptyStore() async throws {
        let (home, other) = (try await Household(), try await Household())
        let (live, empty) = (
            try await home.file("postgres", more: groups), try await other.file("postgres", more: groups)
        )
        try await home.open(live).sessions.save(session("ada"), for: ada)
        let prepared = try await other.open(empty)
        _ = try await prepared.initialize()
        try await prepared.secrets(in: "G").save(Secret("v"), for: item("a"))
        let record = "\(home.sandbox.dataFolder)/backend.json"
        try home.sandbox.write(
            String(contentsOfFile: record, encoding: .utf8).replacing("/run", with: "/gone"), to: record)
        #expect(await failure { _ = try await home.open(empty) }?.code == .configuration)
    }

    @Test func aReplicaFollowsAMoveByWayOfAnotherBackend() async throws {
        let (home, replica) = (try await Household(), try await Household())
        let (first, vault, second) = (
            try await home.file("postgres", more: groups), try await home.file("vault", more: groups),
            try await home.file("postgres", more: groups)
        )
        try await home.open(first).sessions.save(session("ada"), for: ada)
        try await home.open(first).secrets(in: "G").save(Secret("v"), for: item("a"))
        #expect(try await replica.open(first).sessions.read(ada) == .value(session("ada")))
        try await home.migrate(first, to: vault)
        try await home.migrate(vault, to: second)
        _ = try await replica.open(second)
        #expect(await failure { _ = try await replica.open(vault) }?.code == .configuration)
        #expect(try await replica.open(second).sessions.read(ada) == .value(session("ada")))
    }
}
