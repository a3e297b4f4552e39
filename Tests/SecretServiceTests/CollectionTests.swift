#if SecretService && Vault
import Foundation
import Keyberth
import KeyberthBus
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct CollectionTests {
    @Test(arguments: [false, true]) func theCollectionThatWasWrittenToStaysInUse(isFromFirstRelease: Bool) async throws
    {
        let desktop = try await Desktop.withTwoKeyrings()
        try await desktop.store.put("1", "a")
        try await desktop.store.put("1", "removed")
        if isFromFirstRelease { try desktop.removeWhatTheFirstReleaseLacked() }
        try await desktop.makeDefault("Other")
        for store in [try await desktop.open(), desktop.store] {
            #expect(try await store.show("a") == "1")
            try await store.put("2", "b")
            try await store.remove(id("removed"), expecting: nil)
            #expect(try await store.accounts() == ["a", "b"])
        }
        #expect(try await desktop.paths() == [])
        try await desktop.keyring.restart(locked: true)
        if isFromFirstRelease { try desktop.removeWhatTheFirstReleaseLacked() }
        try await desktop.makeDefault("Other")
        #expect(try await desktop.open().show("a") == "<locked>")
        try await desktop.keyring.unlock()
        #expect(try await desktop.store.show("b") == "2")
        // A store that is new goes to the new default.
        try await desktop.open(app: "com.example.other").put("3", "c")
        #expect(try await desktop.paths(["username": "c"]).count == 1)
    }

    @Test func aSharedGroupAndAVaultsKeyStayInTheirCollection() async throws {
        let desktop = try await Desktop.withTwoKeyrings()
        let sandbox = desktop.sandbox
        for sessions in [#"{"backend": "secret-service"}"#, #"{"backend": "vault", "key": "secret-service"}"#] {
            try await desktop.makeDefault("login")
            try sandbox.configure(sessions: sessions, more: #""accessGroups": ["com.example.suite"]"#)
            try await sandbox.open().secrets(in: "com.example.suite").store.put("shared", "a")
            try await desktop.makeDefault("Other")
            #expect(try await sandbox.open().secrets(in: "com.example.suite").store.show("a") == "shared")
            for base in ["data", "state"] { try Folder.remove("\(sandbox.home.path)/\(base)/keyberth-groups") }
        }
    }

    @Test func keePassXCsActiveTabDoesNotMatter() async throws {
        let desktop = try await Desktop(.keePassXC)
        let keePassXC = try #require(desktop.provider as? PrivateKeePassXC)
        try await desktop.store.put("1", "a")
        try await keePassXC.openAnotherDatabase()
        try await waitUntil("the default to move") { (try? await desktop.paths()) == [] }
        for store in [desktop.store, try await desktop.open()] {
            #expect(try await store.show("a") == "1")
            try await store.put("2", "b")
        }
        #expect(try await desktop.paths() == [])
    }

    @Test(arguments: ["deleted", "made anew", "made anew under the first release", "another provider"])
    func whateverElseAnswersIsNoticedAndThereIsAWayOut(_ change: String) async throws {
        let desktop = try await Desktop.withTwoKeyrings()
        let ada = try AccountID("ada")
        try await desktop.store.put("1", "a")
        try await desktop.stores.sessions.save(AuthSession(accessToken: Secret("a-1")), for: ada)
        let file = "\(desktop.sandbox.home.path)/data/keyrings/login.keyring"
        var other: ChildProcess?
        desktop.keyring.stop()
        if change == "another provider" {
            other = try await startForgetfulKeyring(on: desktop.keyring.bus, in: desktop.sandbox)
        } else {
            try Folder.move(file, to: "\(file).aside")
            try await desktop.keyring.restart(locked: change == "deleted")
            if change == "deleted" { try await desktop.makeDefault("Other") }
        }
        if change.hasSuffix("first release") { try desktop.removeWhatTheFirstReleaseLacked() }
        for store in [desktop.store, try await desktop.open()] {
            #expect(try await store.show("a") == "<unreachable>")
            #expect(await failure { try await store.accounts() }?.code == .unreachable)
            #expect(await failure { try await store.put("2", "b") }?.code == .unreachable)
            #expect(await failure { try await store.remove(id("a"), expecting: nil) }?.code == .unreachable)
        }
        #expect(try await desktop.stores.sessions.read(ada) == .temporarilyUnavailable(.unreachable))
        #expect(await desktop.store.examine().last?.severity == .problem)
        if other == nil {
            try await desktop.store.erase()
        } else {
            // The items are still in the other provider, so erasing cannot succeed.
            let key = try desktop.sandbox.write("", to: "\(desktop.stores.context.keyFolder)/files-secret-service.pub")
            let message = try #require(await failure { try await desktop.store.erase() }).message
            #expect(message.contains(key))
            for folder in desktop.keyringFolders {
                #expect(message.contains(folder))
                try Folder.remove(folder)
            }
        }
        #expect(try await desktop.store.show("a") == "<missing>")
        try await desktop.store.put("2", "b")
        #expect(try await desktop.open().accounts() == ["b"])
        other?.kill()
    }

    @Test func aCollectionIsFoundUnderAnotherNameAndItsEmptyingIsNoticed() async throws {
        let desktop = try await Desktop.withTwoKeyrings()
        try await desktop.makeDefault("Other")
        try await desktop.store.put("1", "a")
        desktop.keyring.stop()
        let folder = "\(desktop.sandbox.home.path)/data/keyrings"
        try Folder.move("\(folder)/Other.keyring", to: "\(folder)/Renamed.keyring")
        try await desktop.keyring.restart(locked: false)
        try await desktop.makeDefault("Renamed")
        #expect(try await desktop.store.show("a") == "1")
        for path in try await desktop.paths() {
            try await desktop.call(BusCall(path, "org.freedesktop.Secret.Item", "Delete"))
        }
        #expect(try await desktop.store.show("a") == "<unreachable>")
    }

    @Test func aVaultWhoseKeyringWasMadeAnewGetsNoNewKeyAndCanBeErased() async throws {
        let desktop = try await Desktop()
        let sandbox = desktop.sandbox
        try sandbox.configure(sessions: #"{"backend": "vault", "key": "secret-service"}"#)
        try await sandbox.open().secrets.store.put("1", "a")
        desktop.keyring.stop()
        try Folder.remove("\(sandbox.home.path)/data/keyrings/login.keyring")
        try await desktop.keyring.restart(locked: false)
        #expect(await failure { try await sandbox.open().secrets.store.show("a") }?.code == .keyUnavailable)
        #expect(try await desktop.paths() == [])
        for _ in 0..<2 {
            try await Stores.erase(sandbox.configuration(), plugins: Backend.plugins)
            #expect(try await desktop.paths() == [])
            try await sandbox.open().secrets.store.put("2", "a")
        }
    }

    @Test(arguments: [false, true]) func aRecoveryCodeOutlastsTheKeyring(wasUsedSince: Bool) async throws {
        let desktop = try await Desktop()
        let sandbox = desktop.sandbox
        try sandbox.configure(sessions: #"{"backend": "vault", "key": "secret-service"}"#)
        try await sandbox.keyberth("secret", "set", "a", input: "kept")
        let code = try await sandbox.keyberth("key", "add", "recovery").output
        desktop.keyring.stop()
        try Folder.remove("\(sandbox.home.path)/data/keyrings/login.keyring")
        try await desktop.keyring.restart(locked: false)
        if wasUsedSince {
            let folders = [sandbox.dataFolder, sandbox.keyFolder]
            for folder in folders { try Folder.move(folder, to: "\(folder).old") }
            #expect(try await sandbox.keyberth("secret", "set", "b", input: "other").status == 0)
            for folder in folders {
                try Folder.remove(folder)
                try Folder.move("\(folder).old", to: folder)
            }
        }
        let outcome = try await sandbox.keyberth("recover", input: code)
        #expect(outcome.status == 0, "\(outcome.errors)")
        #expect(try await sandbox.keyberth("secret", "get", "a").output == "kept")
    }
}

extension Desktop {
    var keyringFolders: [String] { ["\(sandbox.dataFolder)/keyring", "\(sandbox.keyFolder)/keyring"] }

    /// gnome-keyring with the default collection `login`, and `Other`, which has no password.
    static func withTwoKeyrings() async throws -> Desktop {
        let sandbox = try Sandbox()
        try sandbox.write("[keyring]\ndisplay-name=Other\nctime=0\nmtime=0\n", to: "data/keyrings/Other.keyring")
        return try await Desktop(sandbox, PrivateKeyring(home: sandbox.home))
    }

    func makeDefault(_ name: String) async throws {
        let (root, service) = ("/org/freedesktop/secrets", "org.freedesktop.Secret.Service")
        try await call(BusCall(root, service, "Unlock", BusValue(paths: ["\(root)/collection/\(name)"])))
        try await call(BusCall(root, service, "SetAlias", .string("default"), .path("\(root)/collection/\(name)")))
    }

    func removeWhatTheFirstReleaseLacked() throws {
        for path in [keyringFolders[1], "\(keyringFolders[0])/collection.json", "\(keyringFolders[0])/names"] {
            try Folder.remove(path)
        }
    }
}
#endif
