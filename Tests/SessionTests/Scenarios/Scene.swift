import Foundation
import Keyberth
import KeyberthHarness
import KeyberthOAuth
import KeyberthTestSupport
import Synchronization
import Testing

/// A real backend and a token server, with `ada` signed in under a token that has expired.
final class Scene: Sendable {
    /// There the command leaves no process behind, and waits for a slow reply itself.
    static let isInContainer =
        (try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/ns/pid")) != "pid:[4026531836]"

    let server: TokenServer
    let running: RunningBackend
    let stores: Stores
    let ada: AccountID
    let widget: WidgetID
    private let replicas = Mutex<[Sandbox]>([])

    private init(_ backend: Backend, protection: Protection?, holdsSnapshots: Bool, serverTimeout: Double) async throws
    {
        server = try TokenServer()
        running = try await backend.start(
            protection: protection, holdsSnapshots: holdsSnapshots, more: server.configuration(timeout: serverTimeout))
        stores = try await running.open()
        (ada, widget) = (try AccountID("ada"), try WidgetID("today"))
        try await save("ada", lifetime: 0)
    }

    /// Keeps the backend alive while `body` runs. Replicas share no file, so they keep snapshots in the database.
    static func run(
        on backend: Backend, protection: Protection? = nil, holdsSnapshots: Bool = false, serverTimeout: Double = 60,
        _ body: (Scene) async throws -> Void
    ) async throws {
        let scene = try await Scene(
            backend, protection: protection, holdsSnapshots: holdsSnapshots || backend == .postgres,
            serverTimeout: serverTimeout)
        defer { withExtendedLifetime(scene) {} }
        try await body(scene)
    }

    /// The home that ``RunningBackend/lock()`` locks.
    var home: Sandbox { running.sandbox }

    /// The home for another process: on PostgreSQL, a new one that shares only the database and the key.
    func replica() throws -> Sandbox {
        let sandbox = try running.replica()
        replicas.withLock { $0.append(sandbox) }
        return sandbox
    }

    func save(_ grant: String, lifetime: Int = 3600) async throws {
        let response = Secret(TokenServer.response(grant, lifetime: lifetime))
        try await stores.sessions.save(AuthSession(tokenResponse: response, receivedAt: Date()), for: ada)
    }

    func publish() async throws {
        let owner = try await stores.sessions.owner(for: ada)
        try await stores.snapshots.publish(WidgetSnapshot(content: "ada's walk", owner: owner), to: widget)
    }

    func manager() throws -> SessionManager {
        SessionManager(stores: stores, authority: try TokenAuthority(oauth: server.settings))
    }

    /// Starts `keyberth token ada`, and returns once the server is holding its reply.
    func startHeldRefresh(in sandbox: Sandbox? = nil) async throws -> ChildProcess {
        server.hold("ada")
        let process = try (sandbox ?? replica()).start(["token", "ada"])
        try await waitUntil("the refresh to reach the server") { !server.refreshes.isEmpty || !process.isRunning }
        try #require(!server.refreshes.isEmpty, "\(process.errors)")
        return process
    }

    func token(in sandbox: Sandbox? = nil) async throws -> ChildProcess.Outcome {
        try await (sandbox ?? replica()).keyberth("token", "ada")
    }

    /// Waits until no process is refreshing.
    func waitForTurn() async throws {
        let generation = try #require(await stores.storage.journal.entry(for: ada)?.current)
        try await stores.storage.journal.withLock(generation.workLock, waiting: .seconds(60), for: "a refresh") {}
    }

    func storedRefreshToken() async throws -> String? {
        try await stores.sessions.read(ada).get()?.refreshToken?.revealText()
    }

    func snapshotState() async throws -> WidgetSnapshot.State? { try await stores.snapshots.read(widget).get()?.state }

    /// The sessions and spools of `ada` that the store holds, ended ones included.
    func records() async throws -> [SecretID] {
        try await stores.storage.store.list(service: nil, account: "ada").map(\.id)
    }

    func hasPendingWork() async throws -> Bool {
        try await !stores.storage.journal.entries(onlyWithPendingWork: true).isEmpty
    }
}
