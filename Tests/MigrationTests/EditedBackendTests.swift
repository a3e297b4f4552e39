import Foundation
import Keyberth
import KeyberthFiles
import KeyberthHarness
import KeyberthServer
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct EditedBackendTests {
    private static let group = "com.example.shared"

    private func expectRefusal(at location: SourceLocation = #_sourceLocation, _ open: () async throws -> Stores) async
    {
        let error = await failure { _ = try await open() }
        #expect(
            error?.code == .configuration && error?.message.contains("keyberth migrate") == true, "\(error as Any)",
            sourceLocation: location)
    }

    /// Leaves the folder as release 1.0.0 does when only items are stored.
    private func removeRecord(_ home: Household) throws {
        for name in ["backend.json", "backend.none"] { try Folder.remove("\(home.sandbox.dataFolder)/\(name)") }
    }

    @Test(
        arguments: [("vault", "secret-service"), ("secret-service", "postgres"), ("postgres", "vault")], [true, false])
    func itemsHoldBackAnEditUntilTheyAreMoved(_ pair: (from: String, to: String), isRecorded: Bool) async throws {
        let home = try await Household(withKeyring: true)
        let (old, new) = (try await home.file(pair.from), try await home.file(pair.to))
        try await home.open(old).secrets.save(Secret("v"), for: item("pin"))
        if !isRecorded { try removeRecord(home) }
        await expectRefusal { try await home.open(new) }
        // Nothing says where the database is, until it is read once.
        if pair.from == "postgres", !isRecorded { #expect(try await home.open(old).text("pin") == "v") }
        #expect(try await home.migrate(new, to: new).items == 1)
        #expect(try await home.open(new).text("pin") == "v")
    }

    @Test(arguments: ["file", "group"], [true, false])
    func soDoFileKeysAndSharedItems(_ kind: String, isRecorded: Bool) async throws {
        let home = try await Household()
        let groups = #""accessGroups": ["\#(Self.group)"]"#
        let (old, new) = (try await home.file("vault", more: groups), try await home.file("postgres", more: groups))
        func value(in file: String, storing: Bool = false) async throws -> Data? {
            let stores = try await home.open(file)
            if kind == "file" {
                if storing { try await ProtectedFiles(stores).write(Data([1]), to: "diary") }
                return try await ProtectedFiles(stores).read("diary").get()
            }
            let shared = try stores.secrets(in: Self.group)
            if storing { try await shared.save(Secret(bytes: [1]), for: item("pin")) }
            return try await shared.read(item("pin")).get().map { Data($0.value.revealBytes()) }
        }
        #expect(try await value(in: old, storing: true) == Data([1]))
        if !isRecorded { try removeRecord(home) }
        await expectRefusal { try await home.open(new) }
        try await home.migrate(new, to: new)
        #expect(try await value(in: new) == Data([1]))
        // Another machine has not seen the migration, and the group's items are still in the source.
        try home.sandbox.write(#"{"backend": "vault"}"#, to: "\(home.sandbox.dataFolder)/backend.json")
        #expect(try await value(in: new) == Data([1]))
    }

    @Test func aStoreThatIsEmptyOrNeverAnsweredHoldsNothingBack() async throws {
        let home = try await Household()
        let (vault, database) = (try await home.file("vault"), try await home.file("postgres"))
        var absent = try home.load(database)
        absent.sessions.url = "host=\(home.sandbox.home.path)/run"
        _ = try await Stores.open(absent, plugins: Backend.plugins).lockState()
        for file in [vault, database, vault] {
            let secrets = try await home.open(file).secrets
            try await secrets.save(Secret("v"), for: item("pin"))
            try await secrets.remove(item("pin"))
        }
        #expect(try await home.open(database).text("pin") == nil)
    }

    @Test(arguments: ["", "&password=sesame"]) func anotherDatabaseIsAnEditAndAnotherSpellingIsNone(_ password: String)
        async throws
    {
        let home = try await Household()
        var (first, second) = (
            try home.load(try await home.file("postgres")), try home.load(try await home.file("postgres"))
        )
        first.sessions.url?.append(password)
        second.sessions.url?.append(password)
        try await Stores.open(first, plugins: Backend.plugins).secrets.save(Secret("v"), for: item("pin"))
        for change in ["&password=new-sesame", "&application_name=other", ""] {
            var same = first
            same.sessions.url?.append(change)
            same.sessions.options["poolSize"] = "2"
            #expect(try await Stores.open(same, plugins: Backend.plugins).text("pin") == "v")
        }
        await expectRefusal { try await Stores.open(second, plugins: Backend.plugins) }
        try await Stores.migrate(from: second, to: second, plugins: Backend.plugins)
        #expect(try await Stores.open(second, plugins: Backend.plugins).text("pin") == "v")
        #expect(try home.sandbox.files(containing: "sesame") == [])
    }

    @Test func aDatabaseWithTheSameNamesIsAnotherOneAndOneThatMovedIsNot() async throws {
        let home = try await Household()
        let (first, second) = (try await home.file("postgres"), try await home.file("postgres"))
        try await home.open(first).secrets.save(Secret("1"), for: item("pin"))
        let other = try await home.unchecked(second)
        other.opened.allowRelocation()
        try await other.secrets.save(Secret("2"), for: item("pin"))
        await expectRefusal { try await home.open(second) }
        try home.sandbox.write(
            #"{"backend": "postgres", "url": "host=\#(home.sandbox.home.path)/run", "keyFile": "\#(home.sandbox.home.path)/fleet.key"}"#,
            to: "\(home.sandbox.dataFolder)/backend.json")
        await expectRefusal { try await home.open(try await home.file("postgres")) }
        #expect(try await home.open(first).text("pin") == "1")
    }

    @Test(arguments: [nil, "sesame"]) func anOutsideBackendIsNeverAskedWithOtherOptions(_ password: String?)
        async throws
    {
        let home = try await Household()
        let plugins = Backend.plugins + [OutsideBackend().plugin]
        let vault = try home.load(try await home.file("vault"))
        var outside = try home.load(try await home.file("outside", with: #""options": {"shelf": "a"}"#))
        outside.sessions.options["password"] = password
        try await Stores.open(outside, plugins: plugins).secrets.save(Secret("v"), for: item("pin"))
        var (same, other) = (outside, outside)
        same.sessions.options["retries"] = "3"
        other.sessions.options["shelf"] = "b"
        #expect(try await Stores.open(same, plugins: plugins).text("pin") == "v")
        for edited in [vault, other] { await expectRefusal { try await Stores.open(edited, plugins: plugins) } }
        let direct = await failure { try await Stores.migrate(from: outside, to: other, plugins: plugins) }
        #expect(direct?.message.contains("another backend first") == true)

        try await Stores.migrate(from: password == nil ? vault : outside, to: vault, plugins: plugins) { _, _ in
            #expect((try? home.sandbox.files(containing: "sesame")) == [])
        }
        try await Stores.migrate(from: vault, to: other, plugins: plugins)
        #expect(try await Stores.open(other, plugins: plugins).text("pin") == "v")
    }

    @Test func aRecordWithoutOptionsIsCompletedAtTheNextOpening() async throws {
        let home = try await Household()
        let plugins = Backend.plugins + [OutsideBackend().plugin]
        let vault = try home.load(try await home.file("vault"))
        let outside = try home.load(try await home.file("outside", with: #""options": {"shelf": "a"}"#))
        try await Stores.open(outside, plugins: plugins).secrets.save(Secret("v"), for: item("pin"))
        try home.sandbox.write(#"{"backend":"outside"}"#, to: "\(home.sandbox.dataFolder)/backend.json")
        await expectRefusal { try await Stores.open(vault, plugins: plugins) }
        _ = try await Stores.open(outside, plugins: plugins)
        #expect(try await Stores.migrate(from: vault, to: vault, plugins: plugins).items == 1)
    }

    /// Two databases with one passphrase, of which `home` has signed Ada in to the first. It has no key of either.
    private func lockedDatabases(in home: Household, second: String) async throws -> [StoreConfiguration] {
        var sides = [try home.load(try await home.file("postgres")), try home.load(try await home.file("postgres"))]
        for side in sides.indices { (sides[side].sessions.key, sides[side].sessions.keyFile) = ("passphrase", nil) }
        func makeElsewhere(_ side: StoreConfiguration) async throws {
            let other = try await Household()
            var elsewhere = try other.load(try await other.file("vault"))
            elsewhere.sessions = side.sessions
            _ = try await Stores.open(elsewhere, plugins: Backend.plugins).initialize(
                passphrase: Secret(Backend.passphrase))
        }

        try await makeElsewhere(sides[0])
        let live = try await Stores.open(sides[0], plugins: Backend.plugins)
        try await live.unlock(UnlockRequest(passphrase: Secret(Backend.passphrase), reach: .thisProcess))
        try await live.sessions.save(session("bob"), for: bob)
        switch second {
        case "older copy":
            let server = try await PrivatePostgres.shared()
            try await server.query(server.dump(#require(sides[0].sessions.url)), at: #require(sides[1].sessions.url))
        case "empty": try await makeElsewhere(sides[1])
        default: sides[1].sessions.url = sides[0].sessions.url.map { $0 + "&application_name=other" }
        }
        try await live.sessions.remove(bob)
        try await live.sessions.save(session("ada"), for: ada)
        return sides
    }

    @Test(arguments: ["older copy", "empty"], [true, false])
    func anEditIsCheckedOnceTheStoreIsUnlocked(_ second: String, byAnother: Bool) async throws {
        let home = try await Household()
        let edited = try await lockedDatabases(in: home, second: second)[1]
        let (stores, phrase) = (try await Stores.open(edited, plugins: Backend.plugins), Secret(Backend.passphrase))
        #expect(await failure { try await stores.sessions.remove(ada) }?.code == .beforeFirstUnlock)
        if byAnother {
            try await Stores(unchecked: edited, plugins: Backend.plugins).unlock(UnlockRequest(passphrase: phrase))
        } else {
            let request = UnlockRequest(passphrase: phrase, reach: .thisProcess)
            #expect(await failure { try await stores.unlock(request) }?.code == .configuration)
        }
        let browsers = BrowserSessions<Int>(stores, idleTimeout: .seconds(60), lifetime: .seconds(60))
        let calls: [() async throws -> Void] = [
            { _ = try await stores.sessions.read(bob) }, { _ = try await stores.sessions.read(ada) },
            { try await stores.sessions.remove(ada) }, { try await stores.sessions.save(session("bob"), for: bob) },
            { _ = try await stores.text("pin") }, { try await stores.secrets.save(Secret("v"), for: item("pin")) },
            { _ = try await browsers.begin(1) },
        ]
        for (index, call) in calls.enumerated() { #expect(await failure(of: call)?.code == .configuration, "\(index)") }
    }

    @Test func anotherSpellingPassesOnceTheStoreIsUnlocked() async throws {
        let home = try await Household()
        let stores = try await Stores.open(lockedDatabases(in: home, second: "same")[1], plugins: Backend.plugins)
        #expect(try await stores.sessions.read(ada) == .temporarilyUnavailable(.beforeFirstUnlock))
        try await stores.unlock(UnlockRequest(passphrase: Secret(Backend.passphrase), reach: .thisProcess))
        #expect(try await stores.sessions.read(ada) == .value(session("ada")))
        #expect(
            try String(contentsOfFile: "\(home.sandbox.dataFolder)/backend.json", encoding: .utf8).contains("other"))
    }

    @Test func aRefusedUnlockLetsNoLaterProcessIn() async throws {
        let (home, other) = (try await Household(), try await Household())
        let sides = try await lockedDatabases(in: home, second: "empty")
        let request = UnlockRequest(passphrase: Secret(Backend.passphrase))
        var elsewhere = try other.load(try await other.file("vault"))
        elsewhere.sessions = sides[1].sessions
        let staging = try await Stores.open(elsewhere, plugins: Backend.plugins)
        try await staging.unlock(request)
        try await staging.sessions.save(session("bob"), for: bob)
        let vault = try home.load(try await home.file("vault"))
        let options = MigrationOptions(sourcePassphrase: request.passphrase)
        let move = await failure {
            try await Stores.migrate(from: sides[1], to: vault, plugins: Backend.plugins, options: options)
        }
        #expect(move?.code == .configuration)
        #expect(
            await failure { try await Stores.open(sides[1], plugins: Backend.plugins).unlock(request) }?.code
                == .configuration)
        await expectRefusal { try await Stores.open(sides[1], plugins: Backend.plugins) }
        #expect(try await staging.sessions.read(bob) == .value(session("bob")))
    }

    @Test(arguments: ["file", "passphrase"]) func aRecoveredCopyIsNotTakenForTheStoreInUse(_ key: String) async throws {
        let home = try await Household()
        let live = try await home.open(home.file("postgres"))
        var copy = try home.load(try await home.file("postgres"))
        copy.sessions.key = key
        copy.sessions.keyFile =
            key == "file" ? try home.sandbox.write(String(repeating: "6b", count: 32), to: "drill.key") : nil
        try await live.sessions.save(session("bob"), for: bob)
        let code = try await live.addRecoveryCode().code
        let server = try await PrivatePostgres.shared()
        try await server.query(server.dump(#require(live.configuration.sessions.url)), at: #require(copy.sessions.url))
        try await live.sessions.remove(bob)
        try await live.sessions.save(session("ada"), for: ada)
        let drill = try await Stores.open(copy, plugins: Backend.plugins)
        let phrase = key == "file" ? nil : Secret(Backend.passphrase)
        #expect(await failure { try await drill.recover(with: code, passphrase: phrase) }?.code == .configuration)
        await expectRefusal { try await Stores.open(copy, plugins: Backend.plugins) }
        #expect(
            try await Stores.open(live.configuration, plugins: Backend.plugins).sessions.read(ada)
                == .value(session("ada")))
    }

    @Test func aForgottenPassphraseIsReplacedUnderAnotherSpelling() async throws {
        let home = try await Household()
        let sides = try await lockedDatabases(in: home, second: "same")
        let (old, new) = (Secret(Backend.passphrase), Secret("another passphrase"))
        let other = try await Household()
        var elsewhere = try other.load(try await other.file("vault"))
        elsewhere.sessions = sides[0].sessions
        let code = try await Stores.open(elsewhere, plugins: Backend.plugins).addRecoveryCode(passphrase: old).code
        try await Stores.open(sides[1], plugins: Backend.plugins).recover(with: code, passphrase: new)
        let stores = try await Stores.open(sides[1], plugins: Backend.plugins)
        try await stores.unlock(UnlockRequest(passphrase: new, reach: .thisProcess))
        #expect(try await stores.sessions.read(ada) == .value(session("ada")))
    }

    @Test(arguments: ["read", "sign out", "read a browser's", "sign browsers out"])
    func aMachineThatSignsNobodyInIsGuardedToo(_ work: String) async throws {
        let (home, worker) = (try await Household(), try await Household())
        let file = try await home.file("postgres")
        let (first, second) = (try await home.open(file), try await worker.open(file))
        let browsers = [first, second].map {
            BrowserSessions<Int>($0, idleTimeout: .seconds(600), lifetime: .seconds(600))
        }
        for account in [try ada, try bob] { try await first.sessions.save(session("1"), for: account) }
        let id = try await browsers[0].signIn(browsers[0].begin(1), as: ada, device: "a")
        switch work {
        case "read": _ = try await second.sessions.read(ada)
        case "sign out": try await second.sessions.remove(bob)
        case "read a browser's": _ = try await browsers[1].read(id)
        default: _ = try await browsers[1].signOutEverywhere(ada)
        }
        await expectRefusal { try await worker.open(worker.file("vault")) }
    }

    @Test func aRefusalHoldsForSharedGroupsToo() async throws {
        let home = try await Household()
        var edited = try await lockedDatabases(in: home, second: "older copy")[1]
        edited.accessGroups = [Self.group]
        let stores = try await Stores.open(edited, plugins: Backend.plugins)
        let phrase = Secret(Backend.passphrase)
        try await Stores(unchecked: edited, plugins: Backend.plugins).initialize(passphrase: phrase)
        _ = await failure { try await stores.unlock(UnlockRequest(passphrase: phrase, reach: .thisProcess)) }
        let shared = try stores.secrets(in: Self.group)
        #expect(await failure { _ = try await shared.read(item("a")) }?.code == .configuration)
        #expect(await failure { try await shared.save(Secret("v"), for: item("a")) }?.code == .configuration)
    }

    @Test func aReadOnlyManagerWritesNoRecord() async throws {
        let (home, worker) = (try await Household(), try await Household())
        let file = try await home.file("postgres")
        try await home.open(file).sessions.save(session("1"), for: ada)
        var options = SessionManager.Options()
        options.isReadOnly = true
        let stores = try await worker.open(file)
        let manager = SessionManager(stores: stores, options: options)
        let record = "\(worker.sandbox.dataFolder)/backend.json"
        #expect(try await manager.accessToken(for: ada) == Secret("access-1"))
        try await manager.waitUntilUnlocked(for: ada, timeout: .seconds(5))
        #expect(try FileStatus.of(record) == nil)
        _ = try await stores.sessions.read(ada)
        #expect(try FileStatus.of(record) != nil)
    }

    @Test(arguments: [true, false]) func aProcessThatOutlivesAnEditRecordsItsNextWrite(_ signsIn: Bool) async throws {
        let home = try await Household()
        let (old, new) = (try await home.file("vault"), try await home.file("postgres"))
        let running = try await home.open(old)
        func write() async throws {
            if signsIn { return try await running.sessions.save(session("1"), for: ada) }
            try await running.secrets.save(Secret("v"), for: item("pin"))
        }
        func empty() async throws {
            try await running.sessions.remove(ada)
            try await running.secrets.remove(item("pin"))
        }
        try await write()
        try await empty()
        _ = try await home.open(new)
        try await write()
        #expect(await failure { _ = try await home.open(new) }?.code == .configuration)

        // Once the new store is in use, the old one acknowledges nothing more.
        try await empty()
        try await home.open(new).sessions.save(session("2"), for: bob)
        #expect(await failure(of: write)?.code == .configuration)
    }
}
