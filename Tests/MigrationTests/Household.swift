import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// One home with a configuration file for each backend.
final class Household: Sendable {
    let sandbox: Sandbox
    let keyring: PrivateKeyring?

    init(withKeyring: Bool = false) async throws {
        sandbox = try Sandbox()
        keyring = withKeyring ? try await PrivateKeyring(home: sandbox.home) : nil
        sandbox.setEnvironment(keyring?.environment ?? [:])
    }

    /// Writes a configuration file, and returns its path. Each one for PostgreSQL names a new database.
    func file(_ backend: String, with settings: String = "", more: String = "") async throws -> String {
        var members = #""backend": "\#(backend)", \#(settings)"#
        if backend == "postgres" {
            let key = try sandbox.write(String(repeating: "5a", count: 32), to: "fleet.key")
            members =
                #""url": "\#(try await PrivatePostgres.shared().makeDatabase())", "keyFile": "\#(key)", \#(members)"#
        }
        return try sandbox.write(
            #"{ "app": "\#(Sandbox.app)", "timeoutSeconds": 60, "sessions": { \#(members) }, \#(more) }"#,
            to: "\(backend)-\(UInt32.random(in: 0 ... .max)).json")
    }

    func load(_ file: String) throws -> StoreConfiguration { try .load(file: file, environment: sandbox.environment) }

    func open(_ file: String) async throws -> Stores { try await Stores.open(load(file), plugins: Backend.plugins) }

    /// As a process that opened them long ago has them.
    func unchecked(_ file: String) async throws -> Stores {
        try await Stores(unchecked: load(file), plugins: Backend.plugins)
    }

    @discardableResult
    func migrate(
        _ source: String, to target: String, includingDeviceOnly: Bool = true,
        progress: @escaping @Sendable (MigrationStage, WorkProgress) -> Void = { _, _ in }
    ) async throws -> MigrationReport {
        try await Stores.migrate(
            from: load(source), to: load(target), plugins: Backend.plugins,
            options: MigrationOptions(includesDeviceOnly: includingDeviceOnly), progress: progress)
    }

    /// Returns false if the migration finished before the moment came.
    func migrate(_ source: String, to target: String, dyingAt moment: Int) async throws -> Bool {
        let outcome = try await sandbox.startWorker("migrate-and-die", source, target, "\(moment)").wait()
        try #require([0, 137].contains(outcome.status), "\(outcome.errors)")
        return outcome.status == 137
    }

    /// Everything in the store, Keyberth's own records included.
    func leftovers(in file: String) async throws -> [String] {
        let storage = try await unchecked(file).storage
        let accounts = try await storage.journal.entries(onlyWithPendingWork: false).keys.filter { $0 != .store }
        return try await storage.store.list(service: nil, account: nil).map(\.id.account) + accounts.map(\.description)
    }
}

var ada: AccountID { get throws { try AccountID("ada") } }
var bob: AccountID { get throws { try AccountID("bob") } }
let portable = #""thisDeviceOnly": false"#

func session(_ tag: String) -> AuthSession {
    AuthSession(accessToken: Secret("access-\(tag)"), refreshToken: Secret("refresh-\(tag)"))
}

func item(_ name: String) throws -> SecretID { try SecretID(service: Sandbox.app, account: name) }

func failure(of body: () async throws -> Void) async -> StoreError? {
    do { try await body() } catch { return error as? StoreError }
    return nil
}

extension Stores {
    func text(_ name: String) async throws -> String? { try await secrets.read(item(name)).get()?.value.revealText() }
}
