import Keyberth
import KeyberthPreferences
import KeyberthSealing
import KeyberthTestSupport
import KeyberthTesting
import KeyberthVault
import Synchronization
import Testing

/// A key service that knows each key by a number.
private final class KeyService: KeyProvider {
    let name = "Service"
    let keys = Mutex<[String: Secret]>([:])
    let failure = Mutex<StoreError?>(nil)
    let size: Int

    init(size: Int = 32) { self.size = size }

    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) {
        let (key, handle) = (
            Secret(bytes: (0..<size).map { _ in .random(in: 0...255) }), "no:\(UInt64.random(in: 0 ... .max))"
        )
        keys.withLock { $0[handle] = key }
        return (key, handle)
    }

    func key(for handle: String, in context: BackendContext) async throws -> Secret {
        if let failure = failure.withLock({ $0 }) { throw failure }
        guard let key = keys.withLock({ $0[handle] }) else { throw StoreError(.keyUnavailable, "The key is gone.") }
        return key
    }

    func removeKey(for handle: String, in context: BackendContext) async throws { keys.withLock { $0[handle] = nil } }

    var plugins: [StorePlugin] { [.vault, .preferences, StorePlugin(keyProvider: self)] }
}

@Suite struct KeyProviderTests {
    private let sandbox: Sandbox
    private let service = KeyService()

    init() throws {
        sandbox = try Sandbox()
        try sandbox.configure(sessions: #"{"key": "service"}"#)
    }

    private func open() async throws -> Stores {
        try await Stores.open(sandbox.configuration(), plugins: service.plugins)
    }

    @Test func aVaultUnderAProvidersKeyConforms() async throws {
        let stores = try await open()
        try await Conformance.check(stores, controls: LockControls(stores))
        #expect(service.keys.withLock { $0.count } == 1)
    }

    @Test(arguments: [StoreError.Code.unreachable, .keyUnavailable])
    func aProviderThatFailsIsNeverMissingAndMakesNoNewKey(_ code: StoreError.Code) async throws {
        try await open().set("pin", "1234")
        service.failure.withLock { $0 = StoreError(code, "It is away.") }
        #expect(try await open().answer("pin") == code.description)
        await expectError(code) { try await open().set("other", "x") }
        service.failure.withLock { $0 = nil }
        #expect(try await open().answer("pin") == "1234")
        #expect(service.keys.withLock { $0.count } == 1)
    }

    @Test func aVaultMovesOntoAProviderAndOffIt() async throws {
        let provided = try sandbox.configuration()
        var filed = provided
        filed.sessions.key = "file"
        try await Stores.open(filed, plugins: service.plugins).set("pin", "1234")
        await expectError(.configuration, saying: #"was made with "file""#) { _ = try await open().text("pin") }
        try await Stores.migrate(from: filed, to: provided, plugins: service.plugins)
        #expect(try await open().answer("pin") == "1234")
        try await Stores.migrate(from: provided, to: filed, plugins: service.plugins)
        #expect(try await Stores.open(filed, plugins: service.plugins).answer("pin") == "1234")
        // A backup from before the change needs it.
        #expect(service.keys.withLock { $0.count } == 1)
    }

    @Test func erasingRemovesTheKey() async throws {
        try await open().set("pin", "1234")
        try await Stores.erase(sandbox.configuration(), plugins: service.plugins)
        #expect(service.keys.withLock { $0.isEmpty })
    }

    @Test func mistakesAreNamed() async throws {
        await expectError(.keyUnavailable, saying: "16 bytes") {
            try await Stores.open(sandbox.configuration(), plugins: KeyService(size: 16).plugins).set("pin", "1234")
        }
        try sandbox.configure(sessions: #"{"key": "servise"}"#)
        await expectError(.configuration, saying: #"Did you mean "service""#) { _ = try await open() }
        try sandbox.configure(sessions: #"{"backend": "service"}"#)
        await expectError(.configuration, saying: "not among") { _ = try await open() }
    }
}
