#if SecretService
import Keyberth
import KeyberthBus
import KeyberthTestSupport
import Testing

struct InteropTests {
    @Test(arguments: ProviderKind.allCases) func textGoesBothWays(_ kind: ProviderKind) async throws {
        let desktop = try await Desktop(kind)
        try await desktop.run(
            "secret-tool", "store", "--label=Mail", "service", "example.com", "username", "tool", input: "두 줄\n🔑 ")
        try await desktop.python(#"keyring.set_password("example.com", "python", "back\\slash")"#)
        #expect(try await desktop.store.show("tool") == "두 줄\n🔑 ")
        #expect(try await desktop.store.read(id("tool")).get()?.details.label == "Mail")
        #expect(try await desktop.store.show("python") == #"back\slash"#)
        #expect(try await desktop.store.accounts(in: "example.com") == ["python", "tool"])
        #expect(try await desktop.store.accounts() == [])
        for value in ["plain text", "{TITLE}", "plain again"] {
            try await desktop.store.put(value, "ours")
            #expect(
                try await desktop.run("secret-tool", "lookup", "service", "example.com", "username", "ours") == value)
            #expect(try await desktop.python(#"print(keyring.get_password("example.com", "ours"))"#) == value)
        }
    }

    @Test(arguments: ProviderKind.allCases) func theNewestDuplicateCountsAndAWriteLeavesOne(_ kind: ProviderKind)
        async throws
    {
        let desktop = try await Desktop(kind)
        for name in ["a", "b"] { try await desktop.store.put("ours", name) }
        for name in ["a", "b"] { #expect(try await desktop.store.show(name) == "ours") }
        try await desktop.python(#"keyring.set_password("example.com", "a", "theirs")"#)
        #expect(try await desktop.store.show("b") == "ours")
        #expect(try await desktop.paths(["username": "a"]).count == 2)
        #expect(try await desktop.store.accounts(in: "example.com") == ["a", "b"])
        #expect(try await desktop.store.show("a") == "theirs")
        #expect(try await desktop.paths(["username": "a"]).count == 1)
        try await desktop.addDuplicates(of: "a")
        try await desktop.store.put("ours again", "a")
        #expect(try await desktop.paths(["username": "a"]).count == 1)
        #expect(try await desktop.python(#"print(keyring.get_password("example.com", "a"))"#) == "ours again")
        try await desktop.addDuplicates(of: "a")
        try await desktop.store.remove(id("a"), expecting: nil)
        #expect(try await desktop.paths(["username": "a"]) == [])
    }

    @Test func takingOverAnItemKeepsTheAttributesItsClientLooksFor() async throws {
        let desktop = try await Desktop()
        let attributes = "{'service': 'example.com', 'username': 'a', 'port': '993'}"
        try await desktop.python("collection.create_item('Mail', \(attributes), b'theirs')")
        try await desktop.store.put("ours", "a")
        #expect(try await desktop.run("secret-tool", "lookup", "username", "a", "port", "993") == "ours")
    }

    @Test func aChangeMadeWhileLockedSparesWhatAnotherClientWroteLater() async throws {
        let desktop = try await Desktop()
        for name in ["a", "b"] { try await desktop.python("keyring.set_password('example.com', '\(name)', 'old')") }
        try await desktop.store.put("old", "c", as: .writableWhenLocked)
        try await desktop.python("keyring.set_password('example.com', 'd', 'old')")
        try await desktop.keyring.lock()
        for name in ["a", "b"] { try await desktop.store.remove(id(name), expecting: nil) }
        for name in ["c", "d"] { try await desktop.store.put("waiting", name, as: .writableWhenLocked) }
        try await desktop.keyring.unlock()
        // The keyring's times are whole seconds.
        try await desktop.python(
            "import time; time.sleep(1.1); [keyring.set_password('example.com', n, 'new') for n in 'ac']")
        #expect(try await [desktop.store.show("c"), desktop.store.show("d")] == ["new", "waiting"])
        #expect(try await desktop.store.show("a") == "new")
        #expect(try await desktop.store.show("b") == "<missing>")
    }

    @Test(arguments: ProviderKind.allCases) func groupsAreApartAndErasingTakesOnlyOne(_ kind: ProviderKind) async throws
    {
        let desktop = try await Desktop(kind)
        let other = try await desktop.open(app: "com.example.other")
        try await desktop.python("keyring.set_password('example.com', 'foreign', 'theirs')")
        try await other.put("other's", "a")
        #expect(try await desktop.store.show("a") == "<missing>")
        try await desktop.store.remove(id("a"), expecting: nil)
        let before = try await desktop.paths().sorted()
        try await desktop.store.put("ours", "a", expecting: .absent)
        try await desktop.store.put("ours", "b")
        #expect(try await other.accounts(in: "example.com") == ["a", "foreign"])
        try await desktop.store.erase()
        #expect(try await desktop.paths().sorted() == before)
        #expect(try desktop.sandbox.files(in: desktop.sandbox.dataFolder).isEmpty)
        #expect(try await other.show("a") == "other's")
        #expect(try await desktop.store.show("foreign") == "theirs")
    }

    @Test func whatWasRemovedWhileLockedPassesNothingOnToALaterSave() async throws {
        let desktop = try await Desktop()
        let (secrets, name) = (desktop.stores.secrets, try id("a"))
        try await secrets.save(Secret("old"), for: name, options: SecretOptions(label: "Old"))
        try await desktop.keyring.lock()
        try await secrets.remove(name)
        for text in ["1", "2"] {
            try await secrets.save(Secret(text), for: name, options: SecretOptions(protection: .writableWhenLocked))
        }
        try await desktop.keyring.unlock()
        let stored = try await secrets.read(name).get()
        #expect(stored?.value == Secret("2") && stored?.details.label == nil)
    }
}

extension Desktop {
    fileprivate func addDuplicates(of account: String) async throws {
        try await python(
            """
            for copy in "12":
                collection.create_item(copy, {"service": "example.com", "username": "\(account)", "copy": copy}, b"copy")
            """)
    }
}
#endif
