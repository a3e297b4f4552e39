import Keyberth
import KeyberthSystem
import KeyberthTestSupport
import KeyberthTesting
import Testing

@Suite struct BackendChangeTests {
    private let sandbox: Sandbox
    private let plugins = ["first", "second"].map { name in
        let store = PlainStore()
        return StorePlugin(name: name) { _ in store }
    }

    init() throws { sandbox = try Sandbox() }

    private func open(_ backend: String, among plugins: [StorePlugin]? = nil) async throws -> Stores {
        try sandbox.configure(sessions: #"{"backend": "\#(backend)"}"#, snapshots: #"{"backend": "\#(backend)"}"#)
        return try await Stores.open(sandbox.configuration(), plugins: plugins ?? self.plugins)
    }

    @Test func anotherBackendIsRefusedWhileTheFirstHoldsSessions() async throws {
        let (ada, session) = (try AccountID("ada"), AuthSession(accessToken: Secret("t")))
        try await open("first").sessions.save(session, for: ada)
        for plugins in [plugins, [plugins[1]]] {
            let error = await #expect(throws: StoreError.self) { try await open("second", among: plugins) }
            #expect(error?.code == .configuration && error?.message.contains("keyberth migrate") == true)
        }
        #expect(try await open("FIRST").sessions.read(ada) == .value(session))
        try await open("first").sessions.remove(ada)
        try await open("second").sessions.save(session, for: ada)
        await #expect(throws: StoreError.self) { try await open("first") }
    }

    @Test func aPluginWithOnlyASecretStoreConforms() async throws {
        try await Conformance.check(open("first"))
    }

    @Test func theInMemoryBackendWritesNoFile() async throws {
        let stores = try await InMemoryBackend().open { $0.environment = sandbox.environment }
        let ada = try AccountID("ada")
        try await stores.sessions.save(AuthSession(accessToken: Secret("t")), for: ada)
        try await stores.snapshots.publish(
            WidgetSnapshot(content: 1, owner: stores.sessions.owner(for: ada)), to: WidgetID("today"))
        try await stores.sessions.remove(ada)
        #expect(try Folder.names(in: sandbox.home.path) == ["run"])
    }
}
