import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport

/// An app with something of each kind to lose, and another backend to migrate to.
///
/// `ada` has a token that has expired, `bob` is a bystander, and `cy` has signed out. The item `strict` is of class A.
struct PairedApp: Sendable {
    static let passphrase = Secret(Backend.passphrase)

    let sandbox: Sandbox
    let server: TokenServer
    let old: StoreConfiguration
    let new: StoreConfiguration
    let code: Secret

    var exportPath: String { "\(sandbox.home.path)/walks.kbx" }

    /// Making a database takes time, so an app that stays where it is has no other backend.
    init(on backend: Backend, migrates: Bool) async throws {
        let sandbox = try Sandbox()
        (self.sandbox, server) = (sandbox, try TokenServer())
        old = try await Self.configuration(of: backend, in: sandbox)
        new = migrates ? try await Self.configuration(of: backend == .vault ? .postgres : .vault, in: sandbox) : old
        let stores = try await Stores.open(old, plugins: Backend.plugins)
        for name in ["ada", "bob", "cy"] {
            let response = Secret(TokenServer.response(name, lifetime: name == "ada" ? 0 : 3600))
            try await stores.sessions.save(
                AuthSession(tokenResponse: response, receivedAt: Date()), for: AccountID(name))
        }
        try await stores.sessions.remove(AccountID("cy"))
        try await stores.secrets.save(Secret("pin"), for: Self.item("pin"))
        try await stores.secrets.save(
            Secret("strict"), for: Self.item("strict"), options: SecretOptions(protection: .whenUnlocked))
        code = try await stores.addRecoveryCode().code
        await stores.close()
    }

    static func item(_ name: String) throws -> SecretID { try SecretID(service: Sandbox.app, account: name) }

    static func manager(of stores: Stores, _ authority: TokenAuthority) -> SessionManager {
        var options = SessionManager.Options()
        (options.worksInBackground, options.pauseScale) = (false, 0)
        return SessionManager(stores: stores, authority: authority, options: options)
    }

    /// The stores of the configuration that works now, or nil while a migration is at its switch.
    func openCurrent(plugins: [StorePlugin] = Backend.plugins) async throws -> Stores? {
        for configuration in [old, new] {
            do {
                let stores = try await Stores.open(configuration, plugins: plugins)
                _ = try await stores.sessions.read(AccountID("bob"))
                return stores
            } catch let error as StoreError where error.code == .migrated {
                continue
            }
        }
        return nil
    }

    private static func configuration(of backend: Backend, in sandbox: Sandbox) async throws -> StoreConfiguration {
        var members = #""backend": "vault""#
        if backend == .postgres {
            let key = try sandbox.write(String(repeating: "5a", count: 32), to: "shared.key")
            let url = try await PrivatePostgres.shared().makeDatabase()
            members = #""backend": "postgres", "url": "\#(url)", "keyFile": "\#(key)""#
        }
        let file = try sandbox.write(
            #"{ "app": "\#(Sandbox.app)", "timeoutSeconds": 60, "sessions": { \#(members) } }"#, to: "\(backend).json")
        return try .load(file: file, environment: sandbox.environment)
    }
}

extension Stores {
    /// What is there, by name: each session's access token, each item's value, or why it cannot be read.
    func holdings() async throws -> [String: String] {
        func text<Value>(_ outcome: ReadOutcome<Value>, _ secret: (Value) -> Secret) -> String? {
            switch outcome {
            case .value(let value): secret(value).revealText()
            case .missing: nil
            case .temporarilyUnavailable(let reason): reason.needsUnlock ? "<locked>" : "<\(reason)>"
            }
        }

        var found: [String: String] = [:]
        for name in ["ada", "bob", "cy"] { found[name] = text(try await sessions.read(AccountID(name)), \.accessToken) }
        for name in ["pin", "strict", "late"] {
            found[name] = text(try await secrets.read(PairedApp.item(name)), \.value)
        }
        return found
    }
}
