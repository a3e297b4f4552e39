#if SecretService
import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct SpoolTests {
    @Test(arguments: ProviderKind.allCases)
    func theLastChangeMadeWhileLockedCounts(_ kind: ProviderKind) async throws {
        let desktop = try await Desktop(kind)
        let store = desktop.store
        for name in ["rewritten", "removed", "later"] { try await store.put("old", name) }
        try await desktop.provider.lock()
        try await store.remove(id("rewritten"), expecting: nil)
        #expect(try await store.show("rewritten") == "<missing>")
        let version = try await store.put("new", "rewritten", as: .writableWhenLocked)
        #expect(try await store.show("rewritten") == "<locked>")
        try await store.put("new", "removed", as: .writableWhenLocked)
        try await store.remove(id("removed"), expecting: nil)
        try await store.remove(id("later"), expecting: nil)
        #expect(await failure { try await store.accounts() }?.code == .locked)
        try await desktop.provider.unlock()

        let other = try await desktop.open()
        try await other.put("newest", "later", expecting: .absent)
        #expect(try FileStatus.of(desktop.pendingFolder) == nil)
        #expect(try await desktop.paths(["username": "removed"]) == [])
        #expect(try await store.read(id("rewritten")).get()?.version == version)
        #expect(try await store.show("rewritten") == "new")
        #expect(try await store.show("later") == "newest")
        #expect(try await store.accounts() == ["later", "rewritten"])
    }

    @Test func classBIsWrittenWithNoProviderOnceThereIsAKey() async throws {
        let desktop = try await Desktop()
        desktop.keyring.stop()
        #expect(await failure { try await desktop.store.put("1", "b", as: .writableWhenLocked) }?.code == .unreachable)
        #expect(await failure { try await desktop.store.prepareForLockedWrites() }?.code == .unreachable)
        try await desktop.keyring.restart(locked: false)
        try await desktop.store.prepareForLockedWrites()
        #expect(try await desktop.store.accounts() == [])
        desktop.keyring.stop()
        try await desktop.store.prepareForLockedWrites()
        try await desktop.open().put("2", "b", as: .writableWhenLocked)
        try await desktop.keyring.restart(locked: false)
        #expect(try await desktop.store.show("b") == "2")
    }

    @Test func classBIsWrittenWhileTheProviderHangs() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("old", "b")
        desktop.keyring.pause()
        try await desktop.open(timeout: .seconds(3)).put("new", "b", as: .writableWhenLocked)
        desktop.keyring.resume()
        #expect(try await desktop.store.show("b") == "new")
    }

    @Test func conditionalChangesAreRefusedWhileLocked() async throws {
        let desktop = try await Desktop()
        let version = try await desktop.store.put("old", "b", as: .writableWhenLocked)
        try await desktop.keyring.lock()
        let write = await failure {
            try await desktop.store.put("new", "b", as: .writableWhenLocked, expecting: version)
        }
        #expect(write?.code == .locked)
        #expect(await failure { try await desktop.store.remove(id("b"), expecting: version) }?.code == .locked)
        #expect(try FileStatus.of(desktop.pendingFolder) == nil)
    }

    @Test func aChangeThatWasMadeButNotTickedOffIsHarmless() async throws {
        let desktop = try await Desktop()
        let (path, bytes) = try await desktop.spoolOverOld("b")
        #expect(try await desktop.store.show("b") == "spooled")
        try AtomicFile.write(bytes, to: path, underLock: false)
        try await desktop.store.put("newer", "b")
        #expect(try await desktop.open().show("b") == "newer")
        #expect(try await desktop.paths(["username": "b"]).count == 1)
    }

    @Test(arguments: ["flipped", "cut", "empty", "keyless"])
    func aDamagedChangeCostsItsOwnSecretAndHidesTheOldValue(_ damage: String) async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("kept", "other")
        var (path, bytes) = try await desktop.spoolOverOld("b")
        switch damage {
        case "flipped": bytes[bytes.count - 1] ^= 1
        case "cut": bytes.removeLast(9)
        case "empty": bytes = []
        default: try await desktop.run("secret-tool", "clear", "keyberth:spool-key", Sandbox.app)
        }
        try AtomicFile.write(bytes, to: path, underLock: false)
        #expect(await failure { try await desktop.store.show("b") }?.code == .damaged)
        #expect(try await desktop.store.show("other") == "kept")
        #expect(try await desktop.store.accounts() == ["b", "other"])
        #expect(await desktop.store.examine().filter { $0.severity == .problem }.map(\.subject) == ["waiting changes"])
        try await desktop.open().put("mended", "b")
        #expect(try await desktop.store.show("b") == "mended")
        _ = try await desktop.spoolOverOld("c")
        #expect(try await desktop.store.show("c") == "spooled")
    }

    @Test func aChangeFromALaterReleaseIsLeftUntouched() async throws {
        let desktop = try await Desktop()
        var (path, bytes) = try await desktop.spoolOverOld("b")
        bytes[20] = 3
        try AtomicFile.write(bytes, to: path, underLock: false)
        #expect(await failure { try await desktop.store.show("b") }?.code == .newerFormat)
        #expect(await failure { try await desktop.store.put("new", "b") }?.code == .newerFormat)
        try await desktop.keyring.lock()
        #expect(await failure { try await desktop.store.remove(id("b"), expecting: nil) }?.code == .newerFormat)
        #expect(try Array(Data(contentsOf: URL(fileURLWithPath: path))) == bytes)
    }

    @Test func aDamagedPublicKeyIsNotSealedToAndIsMended() async throws {
        let desktop = try await Desktop()
        try await desktop.store.prepareForLockedWrites()
        let path = "\(desktop.sandbox.dataFolder)/keyring/spool-key.json"
        let original = try String(contentsOfFile: path, encoding: .utf8)
        let key = try #require(try JSON(parsing: Array(original.utf8), of: "key")["publicKey"]?.string)
        try desktop.sandbox.write(original.replacingOccurrences(of: key, with: String(key.reversed())), to: path)
        try await desktop.keyring.lock()
        #expect(await failure { try await desktop.store.put("1", "b", as: .writableWhenLocked) }?.code == .locked)
        try await desktop.keyring.unlock()
        try await desktop.store.prepareForLockedWrites()
        #expect(try String(contentsOfFile: path, encoding: .utf8) == original)
    }

    @Test func signingOutWhileLockedIsFinishedAtTheNextOpen() async throws {
        let desktop = try await Desktop()
        let ada = try AccountID("ada")
        try await desktop.stores.sessions.save(AuthSession(accessToken: Secret("a-1")), for: ada)
        try await desktop.keyring.lock()
        try await desktop.stores.sessions.remove(ada)
        try await desktop.keyring.unlock()
        #expect(try await desktop.paths(["username": "ada"]).count == 1)
        let reopened = try await Desktop(desktop.sandbox, desktop.provider)
        #expect(try await desktop.paths(["username": "ada"]) == [])
        #expect(try await reopened.stores.sessions.read(ada) == .missing)
    }
}

extension Desktop {
    /// Leaves the keyring open with an old value, and returns the file in which a newer one waits.
    fileprivate func spoolOverOld(_ account: String) async throws -> (path: String, bytes: [UInt8]) {
        try await store.put("old", account)
        try await provider.lock()
        try await store.put("spooled", account, as: .writableWhenLocked)
        try await provider.unlock()
        let file = try #require(try sandbox.files(in: pendingFolder).first)
        return (file.key, Array(file.value))
    }
}
#endif
