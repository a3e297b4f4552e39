import Keyberth
import KeyberthTesting
import Testing

@Suite struct SecretItemsTests {
    private enum Key: String, SecretName {
        case apiKey, database

        var secretOptions: SecretOptions { SecretOptions(protection: self == .database ? .whenUnlocked : nil) }
    }

    private struct Login: Codable, Equatable {
        var user: String
        var password: String
    }

    @Test func typedKeysCarryValuesAndOptions() async throws {
        let backend = InMemoryBackend()
        let secrets = try await backend.open().secrets
        let login = Login(user: "ada", password: "hunter2")
        try await secrets.save(login, for: Key.database)
        try await secrets.save(Secret("key"), for: Key.apiKey)
        #expect(try await secrets.read(Key.database, as: Login.self) == .value(login))
        let mismatch = await #expect(throws: StoreError.self) {
            try await secrets.read(Key.database, as: [String: Int].self)
        }
        #expect(mismatch?.message.contains("hunter2") == false)
        backend.lock.lock()
        #expect(try await secrets.read(Key.database, as: Login.self) == .temporarilyUnavailable(.locked))
        #expect(try await secrets.read(Key.apiKey) == .value(Secret("key")))
        try await secrets.remove(Key.database)
        #expect(try await secrets.read(Key.database) == .missing)
    }

    @Test func queriesMatchEveryPartGiven() async throws {
        let stores = try await InMemoryBackend().open()
        let secrets = stores.secrets
        try await stores.sessions.save(AuthSession(accessToken: Secret("t")), for: AccountID("ada"))
        for (service, account, kind) in [
            ("web", "bob", SecretKind.internetPassword), ("web", "ada", .key), ("db", "ada", nil),
        ] {
            try await secrets.save(
                Secret(service + account), for: SecretID(service: service, account: account),
                options: SecretOptions(kind: kind, attributes: ["user": account]))
        }
        func names(_ query: SecretQuery) async throws -> [String] {
            try await secrets.list(matching: query).map(\.id.description)
        }
        #expect(try await names(SecretQuery()) == ["db/ada", "web/ada", "web/bob"])
        #expect(try await names(SecretQuery(account: "ada")) == ["db/ada", "web/ada"])
        #expect(try await names(SecretQuery(kind: .genericPassword)) == ["db/ada"])
        #expect(try await names(SecretQuery(service: "web", attributes: ["user": "bob"])) == ["web/bob"])
        #expect(try await secrets.first(matching: SecretQuery(kind: .key)).get()?.secret.value == Secret("webada"))
        #expect(try await secrets.first(matching: SecretQuery(kind: .identity)).get() == nil)
    }

    @Test func aSearchThatCannotBeMadeIsNotEmpty() async throws {
        let backend = InMemoryBackend()
        let secrets = try await backend.open().secrets
        backend.faults.fail(.read, with: .unreachable)
        #expect(try await secrets.first(matching: SecretQuery()).map(\.id) == .temporarilyUnavailable(.unreachable))
    }

    @Test func sessionsCannotBeReachedAsItems() async throws {
        let stores = try await InMemoryBackend().open()
        try await stores.sessions.save(AuthSession(accessToken: Secret("t")), for: AccountID("ada"))
        let id = try #require(await stores.storage.store.list(service: nil, account: nil).first?.id)
        await #expect(throws: StoreError.self) { try await stores.secrets.read(id) }
        await #expect(throws: StoreError.self) { try await stores.secrets.save(Secret("x"), for: id) }
        await #expect(throws: StoreError.self) { try await stores.secrets.remove(id) }
    }

    @Test func limitsAreRefusedByName() async throws {
        let secrets = try await InMemoryBackend().open().secrets
        let value = await #expect(throws: StoreError.self) {
            try await secrets.save(Secret(bytes: [UInt8](repeating: 0, count: 1 << 20 + 1)), for: Key.apiKey)
        }
        let name = #expect(throws: StoreError.self) { try AccountID(String(repeating: "é", count: 128)) }
        #expect(value?.message.contains("1 MiB") == true && name?.message.contains("255 bytes") == true)
    }

    @Test func appsShareOnlyTheGroupsTheyList() async throws {
        let backend = InMemoryBackend()
        func open(_ app: String) async throws -> Stores {
            var configuration = try backend.configuration(app: app)
            configuration.accessGroups = ["family"]
            return try await Stores.open(configuration, plugins: backend.plugins)
        }
        let (first, second) = (try await open("first"), try await open("second"))
        let id = try SecretID(service: "web", account: "ada")
        try await first.secrets.save(Secret("own"), for: id)
        try await first.secrets(in: "family").save(Secret("shared"), for: Key.apiKey)
        #expect(try await second.secrets(in: "family").read(Key.apiKey) == .value(Secret("shared")))
        #expect(try await second.secrets.read(id) == .missing)
        #expect(try await second.secrets(in: "family").read(id) == .missing)
        let error = #expect(throws: StoreError.self) { try second.secrets(in: "first") }
        #expect(error?.code == .configuration)
    }

    @Test func capabilitiesCanBeChangedClassByClass() {
        var capabilities = Capabilities(protection: [.always: .advisory])
        capabilities[.whenUnlocked] = .provider
        capabilities[.always] = .unsupported
        #expect(capabilities == Capabilities(protection: [.whenUnlocked: .provider]))
    }
}
