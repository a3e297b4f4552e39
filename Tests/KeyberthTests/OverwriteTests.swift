import Keyberth
import KeyberthTestSupport
import KeyberthTesting
import Testing

@Suite struct OverwriteTests {
    private let id: SecretID
    private let given = SecretOptions(
        protection: .whenUnlocked, thisDeviceOnly: false, kind: .key, label: "Key", attributes: ["a": "1"])

    init() throws { id = try SecretID(service: "web", account: "ada") }

    @Test(arguments: Backend.all) func optionsThatAreNotGivenStay(_ backend: Backend) async throws {
        let running = try await backend.start()
        let stores = try await running.open()
        func save(_ options: SecretOptions) async throws -> SecretDetails? {
            try await stores.secrets.save(Secret("value"), for: id, options: options)
            return try await stores.secrets.read(id).get()?.details
        }
        let plain = try await save(SecretOptions())
        var expected = try await save(given)
        #expect(try await save(SecretOptions()) == expected && expected != plain)
        expected?.attributes = ["b": "2", "kind": "key"]
        #expect(try await save(SecretOptions(attributes: ["b": "2"])) == expected)

        try await stores.lock()
        let refusal = await #expect(throws: StoreError.self) { try await stores.secrets.save(Secret("x"), for: id) }
        #expect(refusal?.code == .locked)
        try await running.unlock()

        var options = SecretOptions()
        options.resets = [.label, .kind]
        expected?.label = nil
        expected?.attributes = ["b": "2"]
        #expect(try await save(options) == expected)
        options.resets = .all
        #expect(try await save(options) == plain)
    }

    @Test(arguments: Backend.all) func aWriteWhileLockedKeepsThemToo(_ backend: Backend) async throws {
        let running = try await backend.start()
        let secrets = try await running.open().secrets
        try await secrets.save(Secret("old"), for: id, options: given)
        var expected = try await secrets.read(id).get()?.details
        try await running.lock()
        try await secrets.save(Secret("new"), for: id, options: SecretOptions(protection: .writableWhenLocked))
        try await running.unlock()
        expected?.protection = .writableWhenLocked
        let stored = try await secrets.read(id).get()
        #expect(stored?.value == Secret("new") && stored?.details == expected)
    }

    @Test func aRivalsNewClassIsNeverUndone() async throws {
        let secrets = try await InMemoryBackend().open().secrets
        for _ in 0..<100 {
            try await secrets.remove(id)
            async let rival = secrets.save(Secret("a"), for: id, options: SecretOptions(protection: .whenUnlocked))
            _ = try await (secrets.save(Secret("b"), for: id), rival)
            #expect(try await secrets.read(id).get()?.details.protection == .whenUnlocked)
        }
    }

    @Test func nothingIsWrittenOverAnItemThatCannotBeSeen() async throws {
        let backend = InMemoryBackend()
        let secrets = try await backend.open().secrets
        try await secrets.save(Secret("old"), for: id, options: given)
        backend.faults.fail(.read, with: .unreachable)
        await #expect(throws: StoreError.self) { try await secrets.save(Secret("new"), for: id) }
        #expect(try await secrets.read(id).get()?.value == Secret("old"))
    }
}
