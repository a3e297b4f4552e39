#if SecretService
import Foundation
import Keyberth
import KeyberthBus
import KeyberthHarness
import KeyberthPreferences
import KeyberthSecretService
import KeyberthSystem
import KeyberthTestSupport
import Testing

enum ProviderKind: CaseIterable {
    case gnomeKeyring, keePassXC, kWallet
}

protocol RunningProvider: Sendable {
    var bus: PrivateBus { get }
    var environment: [String: String] { get }
    func lock() async throws
    func unlock() async throws
}

extension PrivateKeyring: RunningProvider {}
extension PrivateKeePassXC: RunningProvider {}
extension PrivateKWallet: RunningProvider {}

typealias FullStore = LockableStore & LockedWritingStore & SignallingStore & ErasableStore & ExaminableStore

/// An app whose sessions are in a real provider.
struct Desktop {
    let sandbox: Sandbox
    let provider: any RunningProvider
    let stores: Stores

    init(_ kind: ProviderKind = .gnomeKeyring, snapshots: String = "{}") async throws {
        let sandbox = try Sandbox()
        let provider: any RunningProvider =
            switch kind {
            case .gnomeKeyring: try await PrivateKeyring(home: sandbox.home)
            case .keePassXC: try await PrivateKeePassXC(home: sandbox.home)
            case .kWallet: try await PrivateKWallet(home: sandbox.home)
            }
        try await self.init(sandbox, provider, snapshots: snapshots)
    }

    init(_ sandbox: Sandbox, _ provider: any RunningProvider, snapshots: String = "{}") async throws {
        self.sandbox = sandbox
        self.provider = provider
        sandbox.setEnvironment(provider.environment)
        try sandbox.configure(sessions: #"{"backend": "secret-service"}"#, snapshots: snapshots)
        stores = try await Stores.open(sandbox.configuration(), plugins: [.secretService, .preferences])
    }

    var keyring: PrivateKeyring { provider as! PrivateKeyring }
    var wallet: PrivateKWallet { provider as! PrivateKWallet }
    var store: any FullStore { stores.secrets.store as! any FullStore }
    var pendingFolder: String { "\(sandbox.dataFolder)/keyring/pending" }

    /// A store that shares nothing with the first but the files and the keyring.
    func open(app: String = Sandbox.app, timeout: Duration = .seconds(60)) async throws -> any FullStore {
        try await openStore(app: app, environment: sandbox.environment, timeout: timeout)
    }

    @discardableResult
    func run(_ arguments: String..., input: String = "") async throws -> String {
        func attempt() async throws -> ChildProcess.Outcome {
            try await ChildProcess.run(arguments, environment: sandbox.environment, input: Array(input.utf8))
        }

        var outcome = try await attempt()
        // One of KWallet's encrypted sessions in a few hundred does not work, and other clients open no second one.
        for _ in 0..<2 where outcome.status != 0 && provider is PrivateKWallet { outcome = try await attempt() }
        #expect(outcome.status == 0, "\(outcome.errors)")
        return outcome.output
    }

    /// Runs Python with `keyring`, and with the default collection as `collection`.
    @discardableResult
    func python(_ code: String) async throws -> String {
        // Python takes what a failed session of KWallet's gives for an empty value. This makes it fall back on a plain one.
        let prelude = """
            import secretstorage, keyring.backends.SecretService as backend
            \(provider is PrivateKWallet ? "secretstorage.util.ALGORITHM_DH = 'unknown'" : "")
            keyring = backend.Keyring()
            collection = secretstorage.get_default_collection(secretstorage.dbus_init())
            """
        return try await run("/usr/bin/python3", "-c", "\(prelude)\n\(code)").trimmingCharacters(in: .newlines)
    }

    /// The paths of the keyring's items with these attributes, asked for without the plugin.
    func paths(_ attributes: [String: String] = [:]) async throws -> [String] {
        let search = BusCall(
            "/org/freedesktop/secrets/aliases/default", "org.freedesktop.Secret.Collection", "SearchItems",
            BusValue(strings: attributes))
        return try await call(search)[0].elements().map { try $0.text() }
    }

    @discardableResult
    func call(_ call: BusCall) async throws -> BusValue {
        let connection = try await provider.bus.connect()
        let deadline = Deadline(after: .seconds(60))
        // gnome-keyring sets a client up at its first call.
        let greeting = BusCall(
            "/org/freedesktop/secrets", "org.freedesktop.Secret.Service", "ReadAlias", .string("default"))
        try await connection.call(greeting, to: "org.freedesktop.secrets", until: deadline)
        return try await connection.call(call, to: "org.freedesktop.secrets", until: deadline)
    }
}

func openStore(app: String = Sandbox.app, environment: [String: String], timeout: Duration = .seconds(60))
    async throws -> any FullStore
{
    var configuration = try StoreConfiguration(app: app)
    configuration.environment = environment
    configuration.timeout = timeout
    configuration.sessions.backend = "secret-service"
    let stores = try await Stores(unchecked: configuration, plugins: [.secretService, .preferences])
    return try #require(stores.secrets.store as? any FullStore)
}

func id(_ account: String) throws -> SecretID { try SecretID(service: "example.com", account: account) }

extension SecretStore {
    @discardableResult
    func put(
        _ text: String, _ account: String, as protection: Protection = .afterFirstUnlock,
        expecting expected: SecretVersion? = nil
    ) async throws -> SecretVersion {
        let details = SecretDetails(protection: protection, thisDeviceOnly: true)
        return try await write(Secret(text), to: id(account), details: details, expecting: expected)
    }

    /// The value, or the other outcome in angle brackets.
    func show(_ account: String) async throws -> String {
        switch try await read(id(account)) {
        case .value(let stored): stored.value.revealText() ?? "<bytes>"
        case .missing: "<missing>"
        case .temporarilyUnavailable(let reason): "<\(reason)>"
        }
    }

    func accounts(in service: String? = nil) async throws -> [String] {
        try await list(service: service, account: nil).map(\.id.account).sorted()
    }
}

/// The error that `body` throws, or nil.
func failure(_ body: () async throws -> some Any) async -> StoreError? {
    do {
        _ = try await body()
        return nil
    } catch {
        return error as? StoreError ?? StoreError(.init("\(type(of: error))"), "\(error)")
    }
}
#endif
