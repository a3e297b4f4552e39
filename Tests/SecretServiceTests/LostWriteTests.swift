#if SecretService && Vault
import Foundation
import Keyberth
import KeyberthBus
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct LostWriteTests {
    private static let keyedVault = #"{"backend": "vault", "key": "secret-service"}"#

    @Test func kWalletKeepsEveryChangeThatWasAcknowledged() async throws {
        let desktop = try await Desktop(.kWallet)
        for (value, protection) in [("1", Protection.afterFirstUnlock), ("2", .afterFirstUnlock), ("3", .whenUnlocked)]
        {
            try await desktop.store.put(value, "a", as: protection)
            try await desktop.wallet.restart()
            #expect(try await desktop.store.show("a") == value)
        }
        try await desktop.store.remove(id("a"), expecting: nil)
        try desktop.sandbox.configure(sessions: Self.keyedVault)
        try await desktop.sandbox.open().secrets.store.put("kept", "a")
        try await desktop.wallet.restart()
        #expect(try await desktop.sandbox.open().secrets.store.show("a") == "kept")
    }

    @Test func anItemWhoseValueKWalletNeverSavedIsDamaged() async throws {
        let desktop = try await Desktop(.kWallet)
        let file = "\(desktop.sandbox.home.path)/data/kwalletd/kdewallet.kwl"
        try await desktop.store.put("kept", "kept")
        let saved = try Data(contentsOf: URL(fileURLWithPath: file))
        for name in ["same", "stricter", "removed"] { try await desktop.store.put("lost", name) }
        // The attributes are in another file, which KWallet writes at once.
        desktop.wallet.stop()
        try saved.write(to: URL(fileURLWithPath: file))
        try await desktop.wallet.restart()
        for name in ["same", "stricter", "removed"] {
            #expect(await failure { try await desktop.store.show(name) }?.code == .damaged)
        }
        try await desktop.store.put("new", "same")
        try await desktop.store.put("new", "stricter", as: .whenUnlocked)
        try await desktop.store.remove(id("removed"), expecting: nil)
        try await desktop.wallet.restart()
        var values: [String] = []
        for name in ["kept", "same", "stricter", "removed"] { values.append(try await desktop.store.show(name)) }
        #expect(values == ["kept", "new", "new", "<missing>"])
    }

    @Test func aWriteThatWasNeverSavedOrAcknowledgedLeavesTheOldValue() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("old", "a")
        let old = try await desktop.python("print(next(collection.search_items({'username': 'a'})).get_attributes())")
        try await desktop.store.put("new", "a", as: .whenUnlocked)
        try await desktop.python(
            """
            next(collection.search_items({'username': 'a'})).set_secret(b'')
            collection.create_item('old', \(old), b'old')
            """)
        for _ in 0..<2 { #expect(try await desktop.store.show("a") == "old") }
        #expect(try await desktop.paths(["username": "a"]).count == 1)
    }

    @Test func aWalletThatIsClosedOrAsksForEachProgramIsNeverOpenedUnasked() async throws {
        let desktop = try await Desktop(.kWallet)
        try await desktop.store.put("kept", "a")
        try await desktop.wallet.lock()
        let monitor = try ChildProcess.daemon(["dbus-monitor", "--session"], environment: desktop.sandbox.environment)
        try await monitor.waitUntilReady("dbus-monitor") { monitor.output.contains("NameLost") }
        #expect(try await desktop.store.show("a") == "<locked>")
        #expect(await failure { try await desktop.store.put("new", "a") }?.code == .locked)
        #expect(await failure { try await desktop.stores.unlock() }?.code == .locked)
        try await desktop.store.put("spooled", "b", as: .writableWhenLocked)
        _ = await desktop.store.examine()
        try await desktop.wallet.unlock()
        let settings = "\(desktop.sandbox.home.path)/config/kwalletrc"
        let original = try String(contentsOfFile: settings, encoding: .utf8)
        try desktop.sandbox.write(original + "[Wallet]\nPrompt on Open=true\n", to: settings)
        #expect(try await desktop.open().show("a") == "<locked>")
        _ = try await desktop.paths(["last": "call"])
        try await waitUntil("the monitor to catch up") { monitor.output.contains("\"last\"") }
        #expect(!monitor.output.contains("member=Prompt") && !monitor.output.contains("member=open"))
        try desktop.sandbox.write(original, to: settings)
        #expect(try await desktop.store.show("b") == "spooled")
    }

    @Test func aVaultOutlivesAKeyThatKeePassXCNeverSaved() async throws {
        let desktop = try await Desktop(.keePassXC)
        let keePassXC = try #require(desktop.provider as? PrivateKeePassXC)
        let sandbox = desktop.sandbox
        try sandbox.configure(sessions: Self.keyedVault)
        try await sandbox.open().secrets.store.put("kept", "a")
        try await keePassXC.restart()
        #expect(try await desktop.paths() == [])
        #expect(try await sandbox.open().secrets.store.show("a") == "kept")
        let label = try await desktop.python(
            "print(next(collection.search_items({'service': 'keyberth:store-key'})).get_attributes()['username'])")
        // Locking saves the database.
        try await keePassXC.lock()
        #expect(try await sandbox.open().secrets.store.show("a") == "<locked>")
        #expect(try await desktop.run("cat", "/proc/keys").contains(label))
        try await keePassXC.restart()
        #expect(try await sandbox.open().secrets.store.show("a") == "kept")
        try await waitUntil("the kernel's copy to go") { try await !desktop.run("cat", "/proc/keys").contains(label) }
    }

    @Test func aProviderThatDoesNotStoreUpdatesLosesNoWrite() async throws {
        let sandbox = try Sandbox()
        let bus = try await PrivateBus(home: sandbox.home)
        sandbox.setEnvironment(["DBUS_SESSION_BUS_ADDRESS": bus.address.text])
        var provider = try await startForgetfulKeyring(on: bus, in: sandbox)
        let store = try await openStore(environment: sandbox.environment)
        let first = try await store.put("1", "a")
        let second = try await store.put("2", "a", expecting: first)
        provider.kill()
        provider = try await startForgetfulKeyring(on: bus, in: sandbox)
        #expect(try await store.show("a") == "2")
        // It ends between the creation of the new item and the deletion of the old.
        let trap = try sandbox.write("", to: "forgetful.json.die")
        #expect(await failure { try await store.put("3", "a", expecting: second) }?.code == .unreachable)
        try Folder.remove(trap)
        provider = try await startForgetfulKeyring(on: bus, in: sandbox)
        #expect(try await store.accounts() == ["a"])
        #expect(try await store.show("a") == "3")
        try await store.remove(id("a"), expecting: nil)
        #expect(try await store.show("a") == "<missing>")
        provider.kill()
    }
}

func startForgetfulKeyring(on bus: PrivateBus, in sandbox: Sandbox) async throws -> ChildProcess {
    try await bus.start(
        [
            "/usr/bin/python3", "\(Folder.parent(of: Products.fixtures))/Servers/forgetful_keyring.py",
            "\(sandbox.home.path)/forgetful.json",
        ], owning: "org.freedesktop.secrets", environment: sandbox.environment)
}
#endif
