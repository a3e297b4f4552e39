import Glibc
import Keyberth
import KeyberthHarness
import KeyberthPostgres
import KeyberthTestSupport
import Synchronization
import Testing

/// A database and a key. Each replica has a home of its own.
final class Fleet: Sendable {
    static let key = String(repeating: "5a", count: 32)

    let server: PrivatePostgres
    let url: String
    private let homes = Mutex<[Sandbox]>([])

    init(on server: PrivatePostgres? = nil) async throws {
        self.server = if let server { server } else { try await .shared() }
        url = try await self.server.makeDatabase()
    }

    func replica(
        app: String = Sandbox.app, key: String = Fleet.key, url: String? = nil, timeout: Duration = .seconds(60),
        poolSize: Int? = nil, options: [String: String] = [:], in home: Sandbox? = nil
    ) async throws -> Stores {
        let sandbox = try home ?? Sandbox()
        homes.withLock { $0.append(sandbox) }
        var configuration = try StoreConfiguration(app: app)
        configuration.environment = sandbox.environment
        configuration.timeout = timeout
        configuration.sessions = BackendSettings(backend: "postgres")
        configuration.sessions.url = url ?? self.url
        configuration.sessions.keyFile = try sandbox.write(key, to: "fleet.key")
        configuration.sessions.options = options
        configuration.sessions.options["poolSize"] = poolSize.map(String.init)
        configuration.snapshots = BackendSettings(backend: "postgres")
        return try await Stores.open(configuration, plugins: [.postgres])
    }

    /// A home with a configuration file, for the command and the worker.
    func machine(url: String? = nil) throws -> Sandbox {
        let sandbox = try Sandbox()
        homes.withLock { $0.append(sandbox) }
        let keyFile = try sandbox.write(Self.key, to: "fleet.key")
        try sandbox.configure(
            sessions: #"{"backend": "postgres", "url": "\#(url ?? self.url)", "keyFile": "\#(keyFile)"}"#)
        return sandbox
    }

    @discardableResult
    func sql(_ text: String) async throws -> String { try await server.query(text, at: url) }

    /// Keyberth's connections to this database that meet the SQL condition.
    func connections(where condition: String = "true") async throws -> Int {
        try #require(Int(try await sql("SELECT count(*) \(Self.ownConnections) AND \(condition)")))
    }

    func dropConnections() async throws {
        try await sql("SELECT pg_terminate_backend(pid, 30000) \(Self.ownConnections)")
    }

    /// Every row of Keyberth's, to compare before and after.
    func content() async throws -> String {
        try await sql("TABLE keyberth_stores; SELECT * FROM keyberth_rows ORDER BY store, id")
    }

    private static let ownConnections =
        "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'keyberth'"
}

/// Holds tasks back until the test lets them go.
final class Gate: Sendable {
    private let state = Mutex((arrivals: 0, isOpen: false))

    var arrivals: Int { state.withLock { $0.arrivals } }

    func open() { state.withLock { $0.isOpen = true } }

    func block() {
        state.withLock { $0.arrivals += 1 }
        for _ in 0..<12_000 where !state.withLock({ $0.isOpen }) { usleep(5000) }
    }

    func pass() async throws {
        state.withLock { $0.arrivals += 1 }
        try await waitUntil("the gate to open") { state.withLock { $0.isOpen } }
    }
}

var ada: AccountID { get throws { try AccountID("ada") } }

func session(_ tag: String) -> AuthSession {
    AuthSession(accessToken: Secret("access-\(tag)"), refreshToken: Secret("refresh-\(tag)"))
}

func item(_ name: String) throws -> SecretID { try SecretID(service: "example.com", account: name) }

func failure(of body: () async throws -> Void) async -> StoreError? {
    do { try await body() } catch { return error as? StoreError }
    return nil
}
