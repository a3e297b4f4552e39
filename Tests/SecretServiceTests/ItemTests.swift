#if SecretService
import Foundation
import Keyberth
import KeyberthBus
import KeyberthHarness
import KeyberthTestSupport
import Testing

struct ItemTests {
    @Test(arguments: ProviderKind.allCases) func anAppsAttributesCannotCollideWithOurs(_ kind: ProviderKind)
        async throws
    {
        let desktop = try await Desktop(kind)
        let attributes = [
            "service": "other", "username": "other", "keyberth:group": "other", "keyberth:details": "other",
            "xdg:schema": "other", "Title": "{PASSWORD}", "long": String(repeating: "é\n", count: 20_000),
        ]
        let options = SecretOptions(kind: .certificate, label: "a/b\nc", attributes: attributes)
        try await desktop.stores.secrets.save(Secret("value"), for: id("a"), options: options)
        let listed = try await desktop.stores.secrets.list(matching: SecretQuery(kind: .certificate))
        #expect(listed.map(\.id) == [try id("a")])
        #expect(listed.first?.details.label == "a/b\nc")
        #expect(listed.first?.details.attributes.filter { $0.key != "kind" } == attributes)
    }

    @Test(arguments: ProviderKind.allCases) func whatWasReadBeforeIsNeverStale(_ kind: ProviderKind) async throws {
        let desktop = try await Desktop(kind)
        let (reader, writer) = (desktop.store, try await desktop.open())
        func twice(_ account: String) async throws -> Set<String> {
            [try await reader.show(account), try await reader.show(account)]
        }

        try await writer.put("1", "a")
        #expect(try await twice("a") == ["1"])
        try await writer.put("2", "a")
        #expect(try await twice("a") == ["2"])
        try await writer.lock()
        try await writer.put("2", "a", as: .writableWhenLocked)
        #expect(try await twice("a") == ["<locked>"])
        try await writer.put("2", "a")
        #expect(try await twice("a") == ["2"])
        try await desktop.python(
            """
            item = next(collection.search_items({"username": "a"}))
            ours = {name: text for name, text in item.get_attributes().items() if name.islower()}
            item.set_attributes({**ours, "username": "renamed"})
            """)
        #expect(try await twice("a") == ["<missing>"])
        #expect(try await twice("renamed") == ["2"])
        try await writer.remove(id("renamed"), expecting: nil)
        #expect(try await twice("renamed") == ["<missing>"])
    }

    @Test func aPathThatPassesToAnotherItemIsNeitherReadNorOverwritten() async throws {
        let desktop = try await Desktop()
        let other = try await desktop.open()
        try await other.prepareForLockedWrites()
        try await desktop.store.put("same", "a")
        #expect(try await desktop.store.show("a") == "same")
        let path = try await desktop.paths(["username": "a"])
        try await other.remove(id("a"), expecting: nil)
        try await desktop.keyring.restart(locked: false)
        try await other.put("same", "b")
        try #require(try await desktop.paths(["username": "b"]) == path)
        #expect(try await desktop.store.show("a") == "<missing>")
        try await desktop.store.put("new", "a")
        #expect(try await other.show("b") == "same")
    }

    @Test func aWriteThatDiedBeforeDeletingTheOldItemCountsWithItsOwnProtection() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("weak", "a")
        let old = try await desktop.python("print(next(collection.search_items({'username': 'a'})).get_attributes())")
        try await desktop.store.put("strict", "a", as: .whenUnlocked)
        try await desktop.python("collection.create_item('old', \(old), b'weak')")
        try await desktop.store.lock()
        #expect(try await desktop.store.show("a") == "<locked>")
        #expect(try await desktop.paths(["username": "a"]).count == 1)
        try await desktop.store.unlock(UnlockRequest())
        #expect(try await desktop.store.show("a") == "strict")
    }

    @Test func aWriteThatStopsAtAnyPointNeverPartsAValueFromItsProtection() async throws {
        let desktop = try await Desktop()
        let writer = try await desktop.open()
        let classes: [Protection] = [.whenUnlocked, .afterFirstUnlock]
        try await writer.put("\(classes[0])", "a", as: classes[0])
        var random = SeededGenerator(state: 1)
        for _ in 0..<40 {
            // A cancelled task sends no further call, which is all that the keyring would see of a kill.
            let writing = Task {
                while true { for protection in classes { try await writer.put("\(protection)", "a", as: protection) } }
            }
            try await Task.sleep(for: .microseconds(.random(in: 0...15_000, using: &random)))
            writing.cancel()
            await #expect(throws: CancellationError.self) { try await writing.value }
            let stored = try #require(try await desktop.store.read(id("a")).get())
            #expect(stored.value.revealText() == "\(stored.details.protection)")
        }
    }

    @Test func damageIsNeverMissingAndALaterFormatIsNotOverwritten() async throws {
        let desktop = try await Desktop()
        for name in ["value", "details", "newer"] { try await desktop.store.put("1", name) }
        try await desktop.python(
            """
            def find(name): return next(collection.search_items({"username": name}))
            find("value").set_secret(b"keyberth1:!!!!")
            for name, text in [("details", "nonsense"), ("newer", "keyberth1:Aw==")]:
                find(name).set_attributes({**find(name).get_attributes(), "keyberth:details": text})
            """)
        #expect(try await desktop.store.accounts() == ["details", "newer", "value"])
        #expect(await desktop.store.examine().count { $0.severity == .problem } == 2)
        for name in ["value", "details"] {
            #expect(await failure { try await desktop.store.show(name) }?.code == .damaged)
            try await desktop.store.put("2", name)
            #expect(try await desktop.store.show(name) == "2")
        }
        #expect(await failure { try await desktop.store.show("newer") }?.code == .newerFormat)
        #expect(await failure { try await desktop.store.put("2", "newer") }?.code == .newerFormat)
        #expect(try await desktop.run("secret-tool", "lookup", "username", "newer") == "1")
    }

    @Test func readersAndWritersSeeOnlyValuesOrLockedWhileTheLockFlips() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("0", "a", as: .writableWhenLocked)
        let writer = try await desktop.open()
        let flipping = Task {
            while true {
                try Task.checkCancellation()
                try await desktop.keyring.lock()
                try await desktop.keyring.unlock()
            }
        }
        for round in 1...60 {
            try await writer.put("\(round)", "a", as: .writableWhenLocked)
            #expect(["\(round)", "<locked>"].contains(try await desktop.store.show("a")))
        }
        flipping.cancel()
        await #expect(throws: CancellationError.self) { try await flipping.value }
        try await desktop.keyring.unlock()
        #expect(try await desktop.store.show("a") == "60")
    }

    @Test func examiningFindsAKeyringWithNoPasswordWhichOurItemsDoNotBreak() async throws {
        let desktop = try await Desktop()
        let healthy = await desktop.store.examine()
        #expect(
            healthy.map(\.subject) == [
                "session bus", "provider", "default collection", "keyring password", "keyring lock",
            ])
        #expect(healthy.allSatisfy { $0.severity == .ok })
        try await desktop.keyring.lock()
        #expect(await desktop.store.examine().filter { $0.remedy != nil }.map(\.subject) == ["keyring lock"])
        desktop.keyring.stop()
        try desktop.sandbox.write(
            "[keyring]\ndisplay-name=Open\nctime=0\nmtime=0\n", to: "data/keyrings/No_password.keyring")
        try desktop.sandbox.write("No_password", to: "data/keyrings/default")
        try await desktop.keyring.restart(locked: false)
        try await desktop.stores.unlock(UnlockRequest(allowsPrompt: true))
        #expect(await desktop.store.examine().filter { $0.severity == .problem }.map(\.subject) == ["keyring password"])
        try await desktop.store.put("two\nlines\\", "two\nlines")
        try await desktop.keyring.restart(locked: false)
        try await desktop.stores.unlock(UnlockRequest(allowsPrompt: true))
        #expect(try await desktop.store.show("two\nlines") == "two\nlines\\")
    }
}
#endif
