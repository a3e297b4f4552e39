#if SecretService && Vault
import Keyberth
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct UpdatedItemTests {
    // On KeePassXC, `secret-tool` does not finish replacing an item when there is no display.
    @Test(arguments: [ProviderKind.gnomeKeyring, .kWallet])
    func anItemThatAnotherClientUpdatedIsListedInItsClassAndErased(_ kind: ProviderKind) async throws {
        let desktop = try await Desktop(kind)
        let details = SecretDetails(protection: .whenUnlocked, thisDeviceOnly: false)
        for name in ["tool", "python"] {
            try await desktop.store.write(Secret("ours"), to: id(name), details: details, expecting: nil)
        }
        try await desktop.update("tool")
        try await desktop.update("never ours")
        try await desktop.python("keyring.set_password('example.com', 'python', 'theirs')")
        for name in ["tool", "python"] { #expect(try await desktop.store.show(name) == "theirs") }
        let listed = try await desktop.open().list(service: nil, account: nil)
        #expect(listed.map(\.id.account).sorted() == ["python", "tool"])
        #expect(listed.allSatisfy { $0.details.protection == .whenUnlocked && !$0.details.thisDeviceOnly })
        #expect(try await desktop.store.list(service: nil, account: "tool").count == 1)
        try await desktop.store.lock()
        #expect(try await desktop.store.show("tool") == "<locked>")
        try await desktop.store.erase()
        #expect(try await desktop.store.accounts(in: "example.com") == ["never ours"])
        for folder in desktop.keyringFolders { #expect(try Folder.names(in: folder).allSatisfy { $0 == "lock-state" }) }
    }

    @Test func itIsNotOverwrittenWhileItsClassCannotBeRead() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("ours", "tool", as: .whenUnlocked)
        try await desktop.update("tool")
        let folder = "\(desktop.keyringFolders[0])/names"
        let file = "\(folder)/\(try #require(Folder.names(in: folder).first))"
        try AtomicFile.write(Array(#"{"format": 2}"#.utf8), to: file, underLock: true)
        let error = await #expect(throws: StoreError.self) { try await desktop.open().put("new", "tool") }
        #expect(error?.code == .newerFormat)
        try Folder.remove(file)
        #expect(try await desktop.open().show("tool") == "theirs")
    }

    @Test func itIsExportedAndMovedAlsoIfTheFirstReleaseWroteIt() async throws {
        let desktop = try await Desktop()
        let sandbox = desktop.sandbox
        let portable = SecretDetails(protection: .afterFirstUnlock, thisDeviceOnly: false)
        try await desktop.store.write(Secret("ours"), to: id("late"), details: portable, expecting: nil)
        #expect(try await sandbox.keyberth("secret", "set", "early", input: "ours").status == 0)
        try desktop.removeWhatTheFirstReleaseLacked()
        try await desktop.update("early", in: Sandbox.app)
        #expect(try await desktop.open().show("late") == "ours")
        try await desktop.update("late")
        #expect(try await desktop.store.accounts() == ["early", "late"])
        let (backup, passphrase) = ("\(sandbox.home.path)/backup", try sandbox.write("a long passphrase", to: "phrase"))
        #expect(try await sandbox.keyberth("export", backup, "--passphrase-file", passphrase).status == 0)
        let elsewhere = try Sandbox()
        try elsewhere.configure()
        #expect(try await elsewhere.keyberth("import", backup, "--passphrase-file", passphrase).status == 0)
        #expect(try await elsewhere.open().secrets.store.show("late") == "theirs")
        let target = try sandbox.write(#"{"app": "\#(Sandbox.app)", "sessions": {"backend": "vault"}}"#, to: "to.json")
        #expect(try await sandbox.keyberth("migrate", "--to", target).status == 0)
        try sandbox.configure(sessions: #"{"backend": "vault"}"#)
        #expect(try await sandbox.keyberth("secret", "get", "early").output == "theirs")
        #expect(try await sandbox.open().secrets.store.show("late") == "theirs")
    }

    @Test func itStaysPortableThroughAWriteWhileLocked() async throws {
        let desktop = try await Desktop()
        let secrets = desktop.stores.secrets
        try await secrets.save(Secret("1"), for: id("a"), options: .init(thisDeviceOnly: false))
        try await desktop.update("a")
        try await desktop.keyring.lock()
        try await secrets.save(Secret("2"), for: id("a"), options: .init(protection: .writableWhenLocked))
        try await desktop.keyring.unlock()
        let stored = try await secrets.read(id("a")).get()
        #expect(stored?.value == Secret("2") && stored?.details.thisDeviceOnly == false)
    }

    @Test func aNameThatWasRemovedIsTheAppsNoLonger() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("ours", "a")
        try await desktop.store.remove(id("a"), expecting: nil)
        try await desktop.update("a")
        #expect(try await desktop.store.accounts() == [])
    }
}

extension Desktop {
    fileprivate func update(_ account: String, in service: String = "example.com") async throws {
        try await run(
            "secret-tool", "store", "--label=Theirs", "service", service, "username", account, input: "theirs")
    }
}
#endif
