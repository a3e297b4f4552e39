import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct ErasureTests {
    @Test(arguments: ["vault", "secret-service", "postgres"])
    func everythingOfTheAppGoesAndSharedGroupsStay(backend: String) async throws {
        let home = try await Household(withKeyring: backend == "secret-service")
        let file = try await home.file(backend, more: #""accessGroups": ["com.example.shared"]"#)
        let stores = try await home.open(file)
        try await stores.sessions.save(session("1"), for: ada)
        try await stores.secrets.save(Secret("own"), for: item("pin"))
        try await stores.secrets(in: "com.example.shared").save(Secret("shared"), for: item("pin"))
        try await stores.snapshots.publish(WidgetSnapshot(content: 1), to: WidgetID("today"))
        #expect(try await home.sandbox.keyberth("--config", file, "erase").status == 2)
        #expect(try await stores.text("pin") == "own")

        let erased = try await home.sandbox.keyberth("--config", file, "erase", "--yes")
        #expect(erased.status == 0, "\(erased.errors)")
        for folder in [home.sandbox.dataFolder, home.sandbox.keyFolder] { #expect(try FileStatus.of(folder) == nil) }
        #expect(try await home.leftovers(in: file) == [])
        #expect(try await stores.sessions.read(ada) == .missing)
        let fresh = try await home.open(file)
        #expect(try await fresh.secrets(in: "com.example.shared").read(item("pin")).get()?.value == Secret("shared"))
        try await fresh.sessions.save(session("2"), for: ada)
        #expect(try await fresh.sessions.read(ada) == .value(session("2")))
    }

    @Test func aDamagedVaultWhoseKeyIsLostIsErased() async throws {
        let sandbox = try Sandbox()
        #expect(try await sandbox.keyberth("secret", "set", "pin", input: "1").status == 0)
        for path in try sandbox.files(in: sandbox.dataFolder).keys {
            try sandbox.write("rubbish, not a store", to: path)
        }
        try Folder.remove(sandbox.keyFolder)
        #expect(try await sandbox.keyberth("secret", "get", "pin").status == 6)
        #expect(try await sandbox.keyberth("erase", "--yes").status == 0)
        #expect(try sandbox.files().isEmpty)
    }

    @Test func theUsersOwnFilesStayEvenInsideTheAppsFolders() async throws {
        let sandbox = try Sandbox()
        let key = try sandbox.write(String(repeating: "5a", count: 32), to: "\(sandbox.keyFolder)/mine/own.key")
        let file = try sandbox.write(#"{ "sessions": { "keyFile": "\#(key)" } }"#, to: "\(sandbox.dataFolder)/own.json")
        #expect(try await sandbox.keyberth("--config", file, "secret", "set", "pin", input: "1").status == 0)
        #expect(try await sandbox.keyberth("--config", file, "erase", "--yes").status == 0)
        #expect(try Set(sandbox.files().keys) == [key, file])
    }

    @Test(arguments: [false, true]) func aLockedKeyringIsNotCalledErased(holdsOnlyTheKey: Bool) async throws {
        let home = try await Household(withKeyring: true)
        let file =
            holdsOnlyTheKey
            ? try await home.file("vault", with: #""key": "secret-service""#) : try await home.file("secret-service")
        let keyring = try await home.file("secret-service")
        try await home.open(file).sessions.save(session("1"), for: ada)
        try await home.keyring?.lock()
        #expect(try await home.sandbox.keyberth("--config", file, "erase", "--yes").status == 4)
        try await home.keyring?.unlock()
        #expect(try await home.sandbox.keyberth("--config", file, "erase", "--yes").status == 0)
        #expect(try await home.leftovers(in: keyring) == [])
    }

    @Test func aKeyringThatNeverAnsweredDoesNotStopIt() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure(sessions: #"{"backend": "secret-service"}"#)
        #expect(try await sandbox.keyberth("login", "ada", input: #"{"access_token": "a"}"#).status == 5)
        try sandbox.configure(sessions: #"{"backend": "vault"}"#)
        #expect(try await sandbox.keyberth("secret", "set", "pin", input: "1").status == 0)
        #expect(try await sandbox.keyberth("erase", "--yes").status == 0)
        for folder in [sandbox.dataFolder, sandbox.keyFolder] { #expect(try FileStatus.of(folder) == nil) }
    }

    @Test(arguments: ["vault", "secret-service"]) func nothingIsLeftAfterTheLastSignOut(erasedAs backend: String)
        async throws
    {
        let home = try await Household(withKeyring: true)
        let keyring = try await home.file("secret-service")
        try await home.open(keyring).sessions.save(session("1"), for: ada)
        #expect(try await home.sandbox.keyberth("--config", keyring, "logout", "ada").status == 0)
        let foreign = "\(home.sandbox.keyFolder)/journal-2024"
        try Folder.make(foreign)
        let report = try await Stores.eraseAndReport(home.load(home.file(backend)), plugins: Backend.plugins)
        #expect(report.left.map(\.name) == [foreign])
    }

    @Test(arguments: ["migrated", "rekeyed", "damaged", "lost"]) func aFormerVaultsKeyLeavesTheKeyringOrIsNamed(
        fate: String
    )
        async throws
    {
        let home = try await Household(withKeyring: true)
        let vault = try await home.file("vault", with: #""key": "secret-service""#)
        #expect(try await home.sandbox.keyberth("--config", vault, "secret", "set", "pin", input: "1").status == 0)
        #expect(try await home.heldKeys() == 1)
        var last = vault
        switch fate {
        case "damaged": try home.sandbox.write("rubbish", to: "\(home.sandbox.dataFolder)/vault.sqlite")
        case "lost": try Folder.remove(home.sandbox.dataFolder)
        default:
            last = try await home.file(fate == "migrated" ? "secret-service" : "vault")
            try await home.migrate(vault, to: last)
        }
        // With no header to name it, the key cannot be told from another vault's.
        let staying = fate == "migrated" ? 0 : 1
        #expect(try await Stores.eraseAndReport(home.load(last), plugins: Backend.plugins).left.count == staying)
        #expect(try await home.heldKeys() == staying)
    }

    @Test func aCopyLeavesTheOriginalItsKey() async throws {
        let (home, copy) = (try await Household(withKeyring: true), try await Household())
        let vault = try await home.file("vault", with: #""key": "secret-service""#)
        #expect(try await home.sandbox.keyberth("--config", vault, "secret", "set", "pin", input: "1").status == 0)
        for folder in ["data", "state"] {
            try Folder.make("\(copy.sandbox.home.path)/\(folder)")
            try FileManager.default.copyItem(
                atPath: "\(home.sandbox.home.path)/\(folder)/\(Sandbox.app)",
                toPath: "\(copy.sandbox.home.path)/\(folder)/\(Sandbox.app)")
        }
        copy.sandbox.setEnvironment(try #require(home.keyring).environment.filter { $0.key.hasPrefix("DBUS") })
        #expect(try await copy.open(vault).text("pin") == "1")
        #expect(try await Stores.eraseAndReport(copy.load(vault), plugins: Backend.plugins).left.count == 1)
        let original = try await home.open(vault)
        #expect(try await original.text("pin") == "1")
        #expect(original.secrets.capabilities[.whenUnlocked] == .advisory)
        #expect(original.secrets.capabilities[.afterFirstUnlock] == .provider)
    }

    @Test func aDatabasesKeyStaysAndIsNamed() async throws {
        let home = try await Household(withKeyring: true)
        var database = try home.load(try await home.file("postgres"))
        (database.sessions.key, database.sessions.keyFile) = ("secret-service", nil)
        try await Stores.open(database, plugins: Backend.plugins).sessions.save(session("1"), for: ada)
        #expect(try await Stores.eraseAndReport(database, plugins: Backend.plugins).left.count == 1)
        #expect(try await home.heldKeys() == 1)
    }

    @Test func aKeyThatStaysInALockedKeyringIsNamed() async throws {
        let home = try await Household(withKeyring: true)
        let held = try await home.file("vault", with: #""key": "secret-service""#)
        let database = try await home.file("postgres")
        try await home.open(held).sessions.save(session("1"), for: ada)
        try await home.migrate(held, to: database)
        try await home.keyring?.lock()
        let report = try await Stores.eraseAndReport(home.load(database), plugins: Backend.plugins)
        #expect(report.left.map(\.name) == ["the keyring's items of \"\(Sandbox.app)+keys\""])
    }

    @Test(arguments: [("file", "passphrase"), ("passphrase", "file"), ("file", "secret-service")])
    func aDatabaseUnderAnotherKeySourceIsNotErased(under key: String, erasedWith wrong: String) async throws {
        let (home, other) = (try await Household(), try await Household(withKeyring: true))
        var (live, stray) = (
            try home.load(try await home.file("postgres")), try other.load(try await other.file("postgres"))
        )
        (live.sessions.key, stray.sessions.key, stray.sessions.url) = (key, wrong, live.sessions.url)
        if key != "file" { live.sessions.keyFile = nil }
        if wrong != "file" { stray.sessions.keyFile = nil }
        let stores = try await Stores.open(live, plugins: Backend.plugins)
        _ = try await stores.initialize(passphrase: key == "file" ? nil : Secret(Backend.passphrase))
        try await stores.sessions.save(session("ada"), for: ada)
        #expect(await failure { try await Stores.erase(stray, plugins: Backend.plugins) }?.code == .configuration)
        #expect(try await stores.sessions.read(ada) == .value(session("ada")))
        try await Stores.erase(live, plugins: Backend.plugins)
    }

    @Test func aPreviousKeyThatIsGoneExcusesNoWrongKey() async throws {
        let (home, other) = (try await Household(), try await Household())
        let live = try await home.file("postgres")
        try await home.open(live).sessions.save(session("ada"), for: ada)
        var stray = try other.load(live)
        stray.sessions.keyFile = try other.sandbox.write(String(repeating: "7c", count: 32), to: "new.key")
        stray.sessions.previousKeyFile = "\(other.sandbox.home.path)/gone.key"
        #expect(await failure { try await Stores.erase(stray, plugins: Backend.plugins) }?.code == .wrongKey)
        #expect(try await home.open(live).sessions.read(ada) == .value(session("ada")))
    }

    @Test func aDatabaseThatIsNotErasedKeepsItsKey() async throws {
        let home = try await Household(withKeyring: true)
        let url = try await PrivatePostgres.shared().makeDatabase()
        let database = try home.sandbox.write(
            #"{"app": "\#(Sandbox.app)", "sessions": {"backend": "postgres", "url": "\#(url)", "key": "secret-service"}}"#,
            to: "held.json")
        try await home.open(database).sessions.save(session("1"), for: ada)
        #expect(
            try await Stores.eraseAndReport(home.load(home.file("vault")), plugins: Backend.plugins).left.count == 2)
        #expect(try await home.heldKeys() == 1)
    }

    @Test func whatAMigrationLeftInTheKeyringGoesToo() async throws {
        let home = try await Household(withKeyring: true)
        let (keyring, database) = (try await home.file("secret-service"), try await home.file("postgres"))
        try await home.open(keyring).secrets.save(Secret("x"), for: item("bound"))
        let report = try await home.migrate(keyring, to: database, includingDeviceOnly: false)
        #expect(report.skipped.first?.reason.contains("Migrate back first") == true)
        #expect(try await home.leftovers(in: keyring) == ["bound"])
        try await Stores.erase(home.load(database), plugins: Backend.plugins)
        #expect(try await home.leftovers(in: keyring) == [])
    }
}

extension Household {
    /// How many keys of vaults and databases the keyring holds.
    fileprivate func heldKeys() async throws -> Int {
        try await unchecked(file("vault")).context.openKeyHolder(named: "secret-service")
            .list(service: nil, account: nil).count
    }
}
