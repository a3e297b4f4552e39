import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import Keyberth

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

    @Test(arguments: [true, false]) func thatOfATargetErasesNothing(isOccupied: Bool) async throws {
        let (home, other) = (try await Household(), try await Household())
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        try await home.open(source).sessions.save(session("ada"), for: ada)
        if isOccupied {
            try await other.open(target).sessions.save(session("bob"), for: bob)
        } else {
            try await home.unchecked(target).storage.fence.set(.incoming)
        }
        #expect(
            try await home.sandbox.keyberth("--config", target, "erase", "--yes").errors.contains("Nothing was erased"))
        #expect(try await home.open(source).sessions.read(ada) == .value(session("ada")))
        for file in [source, target] {
            #expect(try await home.sandbox.keyberth("--config", file, "erase", "--yes").status == 0)
        }
    }

    @Test(arguments: ["file", "secret-service"]) func thatOfAFormerKeyErasesNothing(_ former: String) async throws {
        let home = try await Household(withKeyring: true)
        let key = try home.sandbox.write(String(repeating: "7c", count: 32), to: "new.key")
        let (source, target) = (
            try await home.file("vault", with: #""key": "\#(former)""#),
            try await home.file("vault", with: #""keyFile": "\#(key)""#)
        )
        try await home.open(source).sessions.save(session("ada"), for: ada)
        try await home.migrate(source, to: target)
        #expect(
            try await home.sandbox.keyberth("--config", source, "erase", "--yes").errors.contains("Nothing was erased"))
        #expect(try await home.open(target).sessions.read(ada) == .value(session("ada")))
        try FileManager.default.removeItem(atPath: key)
        #expect(try await home.sandbox.keyberth("--config", target, "erase", "--yes").status == 0)
    }

    @Test func aMigrationThatWasGivenUpIsNotTakenUpAgain() async throws {
        let home = try await Household()
        let (first, second) = (try await home.file("postgres"), try await home.file("postgres"))
        try await home.open(first).sessions.save(session("ada"), for: ada)
        try await MigrationNote(home.open(first).context).write(source: home.load(first))
        try await home.open(first).opened.backendRecord.forget()
        try FileManager.default.removeItem(atPath: "\(home.sandbox.dataFolder)/postgres.places")
        try await home.unchecked(second).sessions.save(session("bob"), for: bob)
        let vault = try await home.file("vault")
        try await home.migrate(vault, to: vault)
        #expect(try await home.open(vault).sessions.accounts() == [bob])
    }

    @Test func anotherSchemaIsAnotherStore() async throws {
        let (home, other) = (try await Household(), try await Household())
        let file = try await home.file("postgres")
        var (edited, theirs) = (try home.load(file), try other.load(file))
        try await PrivatePostgres.shared().query("CREATE SCHEMA second", at: #require(edited.sessions.url))
        (edited.sessions.options["schema"], theirs.sessions.options["schema"]) = ("second", "second")
        try await home.open(file).sessions.save(session("ada"), for: ada)
        try await Stores.open(theirs, plugins: Backend.plugins).sessions.save(session("bob"), for: bob)
        #expect(await failure { _ = try await Stores.open(edited, plugins: Backend.plugins) }?.code == .configuration)
        edited.sessions.options["schema"] = "public"
        #expect(try await Stores.open(edited, plugins: Backend.plugins).sessions.accounts() == [ada])
    }

    @Test func aPassphraseVaultIsLeftLockedAndCanBeLockedAgain() async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file("vault", with: #""key": "passphrase""#), try await home.file("postgres")
        )
        let phrase = try home.sandbox.write(Backend.passphrase, to: "phrase")
        try await home.sandbox.keyberth("--config", source, "init", "--passphrase-file", phrase)
        try await home.open(source).secrets.save(Secret("x"), for: item("bound"))
        try await home.migrate(source, to: target, includingDeviceOnly: false)
        #expect(try await home.unchecked(source).lockState() == .beforeFirstUnlock)
        for (words, state) in [(["unlock", "--passphrase-file", phrase], LockState.unlocked), (["lock"], .locked)] {
            #expect(try await home.sandbox.start(["--config", source] + words).wait().status == 2)
            #expect(try await home.unchecked(source).lockState() == state)
        }
    }

    @Test func theLockOfASourceWithAPassphraseReachesNoOtherStore() async throws {
        let home = try await Household()
        var first = try home.load(await home.file("postgres"))
        (first.sessions.key, first.sessions.keyFile) = ("passphrase", nil)
        let (vault, next) = (try await home.file("vault"), try await home.file("postgres"))
        let running = try await Stores.open(first, plugins: Backend.plugins)
        try await running.initialize(passphrase: Secret(Backend.passphrase))
        try await running.unlock(UnlockRequest(passphrase: Secret(Backend.passphrase), reach: .thisProcess))
        try await running.sessions.save(session("1"), for: ada)
        let options = MigrationOptions(sourcePassphrase: Secret(Backend.passphrase))
        _ = try await Stores.migrate(from: first, to: home.load(vault), plugins: Backend.plugins, options: options)
        #expect(try await running.lockState() == .beforeFirstUnlock)
        try await Household().open(next).initialize()
        try await home.migrate(vault, to: next)
        #expect(try await home.open(next).sessions.read(ada).get()?.accessToken == Secret("access-1"))
    }

    @Test(arguments: [true, false]) func aLockedTargetCanBeUnlockedForTheMigration(isMade: Bool) async throws {
        let (home, groups) = (try await Household(), #""accessGroups": ["G"]"#)
        let (vault, database) = (
            try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
        )
        if isMade { try await Household().open(database).initialize() }
        try await home.open(vault).sessions.save(session("1"), for: ada)
        try await home.open(vault).secrets(in: "G").save(Secret("v"), for: item("pin"))
        try await home.unchecked(database).lockAll()
        #expect(await failure { try await home.migrate(vault, to: database) }?.message.contains("is locked") == true)
        let url = try #require(home.load(database).sessions.url)
        let mistyped = try home.sandbox.write(
            String(contentsOfFile: database, encoding: .utf8).replacing(url, with: "\(url)&dbname=none"),
            to: "typo.json")
        #expect(try await home.sandbox.start(["--config", mistyped, "unlock"]).wait().status == 2)
        #expect(try await home.unchecked(database).lockState() == .beforeFirstUnlock)
        let unlock = try await home.sandbox.start(["--config", database, "unlock"]).wait()
        #expect(unlock.status == 2 && unlock.errors.contains("unlocked, for a migration"))
        try await home.migrate(vault, to: database)
        #expect(try await home.open(database).sessions.read(ada).get()?.accessToken == Secret("access-1"))
    }

    @Test func aSecondRunSaysDoneOnlyOfTheStoreThatGotTheData() async throws {
        let (home, replica) = (try await Household(), try await Household())
        let (source, target) = (try await home.file("postgres"), try await home.file("postgres"))
        try await home.open(source).sessions.save(session("1"), for: ada)
        _ = try await replica.open(source).sessions.read(ada)
        try await home.migrate(source, to: target)

        let (empty, used) = (try await home.file("postgres"), try await home.file("postgres"))
        try await Household().open(empty).initialize()
        try await Household().open(used).sessions.save(session("2"), for: bob)
        var unmade = try home.load(await home.file("postgres"))
        (unmade.sessions.key, unmade.sessions.keyFile) = ("passphrase", nil)
        let options = MigrationOptions(targetPassphrase: Secret(Backend.passphrase))
        let errors = [
            await failure { try await home.migrate(source, to: empty) },
            await failure { try await home.migrate(source, to: used) },
            await failure { try await replica.migrate(source, to: empty) },
            await failure {
                _ = try await Stores.migrate(
                    from: home.load(source), to: unmade, plugins: Backend.plugins, options: options)
            },
        ]
        for error in errors { #expect(error?.message.contains("not where it went") == true) }
        for machine in [home, replica] { #expect(try await machine.migrate(source, to: target).wasAlreadyDone) }
    }

    @Test(arguments: [true, false]) func thatOfAWholeCopyErasesNothing(canAskOriginal: Bool) async throws {
        let home = try await Household()
        let (live, copy) = (try await home.open(home.file("postgres")), try home.load(try await home.file("postgres")))
        try await live.sessions.save(session("ada"), for: ada)
        let server = try await PrivatePostgres.shared()
        try await server.query(server.dump(#require(live.configuration.sessions.url)), at: #require(copy.sessions.url))
        if !canAskOriginal {
            let record = "\(home.sandbox.dataFolder)/backend.json"
            try home.sandbox.write(
                String(contentsOfFile: record, encoding: .utf8).replacing("/run", with: "/gone"), to: record)
        }
        #expect(
            await failure { try await Stores.erase(copy, plugins: Backend.plugins) }?.message.contains("a copy") == true
        )
    }

    @Test func aVaultFromEarlierDaysIsNotTakenForAnotherMachinesTarget() async throws {
        let (home, other) = (try await Household(), try await Household())
        let (source, vault) = (try await other.file("postgres"), try await home.file("vault"))
        try await home.open(vault).initialize()
        try await other.open(source).sessions.save(session("ada"), for: ada)
        #expect(try await home.open(source).sessions.read(ada) == .value(session("ada")))
        try await other.migrate(source, to: other.file("vault"))
        #expect(await failure { _ = try await home.open(vault) }?.code == .configuration)
    }

    @Test func thatOfAStoreThatCannotBeListedErasesNothing() async throws {
        let home = try await Household(withKeyring: true)
        let (old, new) = (try await home.file("secret-service"), try await home.file("vault"))
        try await home.open(old).secrets.save(Secret("v"), for: item("pin"))
        try await home.open(old).opened.backendRecord.forget()
        try await home.open(new).sessions.save(session("ada"), for: ada)
        // A keyring that was deleted cannot be listed, but it can be erased.
        home.keyring?.stop()
        try FileManager.default.removeItem(atPath: "\(home.sandbox.home.path)/data/keyrings/login.keyring")
        try await home.keyring?.restart(locked: false)
        let outcome = try await home.sandbox.keyberth("--config", old, "erase", "--yes")
        #expect(outcome.errors.contains("Nothing was erased"), "\(outcome.errors)")
        #expect(try await home.open(new).sessions.read(ada) == .value(session("ada")))
    }

    @Test(arguments: [true, false]) func aMistypedTargetLeavesTheRecord(isDatabase: Bool) async throws {
        let (home, other) = (try await Household(), try await Household())
        let (source, target) = (try await other.file("postgres"), try await other.file("postgres"))
        try await other.open(source).sessions.save(session("ada"), for: ada)
        #expect(try await home.open(source).sessions.read(ada) == .value(session("ada")))
        try await other.migrate(source, to: target)
        let record = URL(filePath: "\(home.sandbox.dataFolder)/backend.json")
        let before = try Data(contentsOf: record)
        var mistyped = try home.load(try await other.file("postgres"))
        if !isDatabase { mistyped.sessions.url?.append("&dbname=nosuch") }
        #expect(await failure { _ = try await Stores.open(mistyped, plugins: Backend.plugins) } != nil)
        #expect(try Data(contentsOf: record) == before)
        #expect(try await home.open(target).sessions.read(ada) == .value(session("ada")))
    }

    @Test func aRecordThatTheSourcePutsBackShutsNobodyOut() async throws {
        let home = try await Household()
        let (source, vault) = (try await home.file("postgres"), try await home.file("vault"))
        let old = try await home.open(source)
        try await old.sessions.save(session("ada"), for: ada)
        try await home.migrate(source, to: vault)
        try await old.opened.backendRecord.write()
        #expect(try await home.open(vault).sessions.read(ada) == .value(session("ada")))
    }
}
