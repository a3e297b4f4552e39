#if SecretService && Vault
import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct FolderTests {
    @Test(arguments: [false, true]) func aReplacedPublicKeyIsNoticedAtTheNextUnlock(isWrittenFirst: Bool) async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("1", "a")
        try await desktop.open(app: "com.example.stranger").prepareForLockedWrites()
        let path = "\(desktop.keyringFolders[0])/spool-key.json"
        let original = try String(contentsOfFile: path, encoding: .utf8)
        try await desktop.keyring.lock()
        try await desktop.run(
            "cp", "\(desktop.sandbox.home.path)/data/com.example.stranger/keyring/spool-key.json", path)
        #expect(await failure { try await desktop.store.put("2", "b", as: .writableWhenLocked) }?.code == .locked)
        #expect(try FileStatus.of(desktop.pendingFolder) == nil)
        try await desktop.keyring.unlock()
        if isWrittenFirst { try await desktop.open().put("2", "a") }
        #expect(await desktop.store.examine().count { $0.severity == .problem } == 1)
        let error = await failure { try await desktop.stores.unlock() }
        #expect(error?.code == .damaged && error?.message.contains("was replaced") == true)
        #expect(try String(contentsOfFile: path, encoding: .utf8) == original)
        try await desktop.stores.unlock()
        #expect(await desktop.store.examine().allSatisfy { $0.severity == .ok })
    }

    @Test func whatWentWithTheDataFolderIsDamageAndNothingComesBack() async throws {
        let desktop = try await Desktop.withTwoKeyrings()
        let ada = try AccountID("ada")
        try await desktop.stores.sessions.save(AuthSession(accessToken: Secret("a-1")), for: ada)
        for name in ["kept", "removed", "rewritten"] { try await desktop.store.put("old", name) }
        try await desktop.keyring.lock()
        try await desktop.store.remove(id("removed"), expecting: nil)
        try await desktop.store.put("new", "rewritten", as: .writableWhenLocked)
        try Folder.remove(desktop.sandbox.dataFolder)
        try await desktop.keyring.unlock()
        try await desktop.makeDefault("Other")
        for store in [desktop.store, try await desktop.open()] {
            #expect(try await store.show("kept") == "old")
            for name in ["removed", "rewritten"] {
                #expect(await failure { try await store.show(name) }?.code == .damaged)
            }
        }
        #expect(await failure { try await desktop.sandbox.open().sessions.read(ada) }?.code == .damaged)
        try await desktop.store.put("newer", "rewritten")
        #expect(await failure { try await desktop.open().show("removed") }?.code == .damaged)
        try await desktop.store.remove(id("removed"), expecting: nil)
        #expect(try await desktop.store.show("removed") == "<missing>")
        #expect(try Folder.names(in: desktop.keyringFolders[1]) == ["collection.json"])
    }

    @Test func changesWaitAlsoIfTheKeyFolderIsTheDataFolder() async throws {
        let desktop = try await Desktop()
        let sandbox = desktop.sandbox
        sandbox.setEnvironment(["XDG_STATE_HOME": Folder.parent(of: sandbox.dataFolder)])
        let store = try await desktop.open()
        for name in ["removed", "rewritten"] { try await store.put("old", name) }
        try await desktop.keyring.lock()
        try await store.remove(id("removed"), expecting: nil)
        try await store.put("new", "rewritten", as: .writableWhenLocked)
        try await desktop.keyring.unlock()
        #expect(try await store.show("removed") == "<missing>")
        #expect(try await store.show("rewritten") == "new")
        #expect(try await sandbox.keyberth("erase", "--yes").status == 0)
        #expect(try FileStatus.of(sandbox.dataFolder) == nil)
    }

    @Test func aRunningStoreFollowsAFolderThatIsMovedAsideAndCopiedBack() async throws {
        let desktop = try await Desktop()
        let folder = desktop.sandbox.dataFolder
        try await desktop.store.put("1", "a", as: .whenUnlocked)
        try await desktop.store.put("1", "c")
        #expect(try await desktop.store.show("a") == "1")
        try Folder.move(folder, to: "\(folder).old")
        #expect(try await desktop.store.show("c") == "1")
        #expect(try FileStatus.of(folder) == nil)
        try await desktop.run("cp", "-a", "\(folder).old", folder)
        try await desktop.keyring.lock()
        try await desktop.open().remove(id("c"), expecting: nil)
        try await desktop.store.put("2", "b", as: .writableWhenLocked)
        try await desktop.keyring.unlock()
        #expect(try await desktop.store.show("c") == "<missing>")
        #expect(try await desktop.open().show("b") == "2")
    }

    @Test(arguments: ["libsecret-1.so.0", "libgio-2.0.so.0", "libglib-2.0.so.0"])
    func aLibraryIsNeededOnlyForTheKeyringAndItsAbsenceIsNamed(_ library: String) async throws {
        let sandbox = try Sandbox()
        // A library that cannot be loaded stands in for one that is absent.
        try sandbox.write("", to: "lib/\(library)")
        let search = ["\(sandbox.home.path)/lib", sandbox.environment["LD_LIBRARY_PATH"]].compactMap { $0 }
        sandbox.setEnvironment(["LD_LIBRARY_PATH": search.joined(separator: ":")])
        try sandbox.configure(sessions: #"{"backend": "secret-service"}"#)
        let outcome = try await sandbox.keyberth("secret", "get", "a")
        #expect(outcome.status != 3 && outcome.errors.contains(library) && outcome.errors.contains("libsecret-1-0"))
        try sandbox.configure(sessions: #"{"backend": "vault"}"#)
        #expect(try await sandbox.keyberth("secret", "set", "a", input: "1").status == 0)
    }

    @Test func noTimeOutCrashes() async throws {
        let desktop = try await Desktop()
        let patient = try await desktop.open(timeout: .seconds(Int.max))
        try await patient.put("1", "a")
        try await patient.unlock(UnlockRequest(allowsPrompt: true))
        for timeout in [Duration.zero, .seconds(-1), .seconds(Int.min)] {
            let shown = try await desktop.open(timeout: timeout).show("a")
            #expect(["1", "<timedOut>"].contains(shown))
        }
    }
}
#endif
