#if SecretService && Vault && Postgres
import Keyberth
import KeyberthHarness
import KeyberthPolkit
import KeyberthPortal
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthTPM
import KeyberthVault

/// A real secret backend, for tests that hold on all of them.
package enum Backend: String, CaseIterable, Sendable {
    case vault, passphraseVault, keyring, postgres

    package static let all = allCases
    package static let plugins: [StorePlugin] = [
        .vault, .secretService, .postgres, .preferences, .tpm, .portal, .polkit,
    ]
    package static let passphrase = "correct horse battery staple"

    /// Starts what the backend needs, and writes the configuration. The store is unlocked.
    /// With `holdsSnapshots`, snapshots are on this backend too, and not in preferences.
    package func start(
        protection: Protection? = nil, holdsSnapshots: Bool = false, timeout: Double = 60, more: String = ""
    ) async throws -> RunningBackend {
        let sandbox = try Sandbox()
        var members = protection.map { #""protection": "\#($0)", "# } ?? ""
        var keyring: PrivateKeyring?
        switch self {
        case .vault: members += #""backend": "vault""#
        case .passphraseVault: members += #""backend": "vault", "key": "passphrase""#
        case .keyring:
            members += #""backend": "secret-service""#
            keyring = try await PrivateKeyring(home: sandbox.home)
            sandbox.setEnvironment(keyring?.environment ?? [:])
        case .postgres:
            let url = try await PrivatePostgres.shared().makeDatabase()
            let keyFile = try sandbox.write(
                Hex.encode((0..<32).map { _ in UInt8.random(in: 0...255) }), to: "shared.key")
            members += #""backend": "postgres", "url": "\#(url)", "keyFile": "\#(keyFile)""#
        }
        let running = RunningBackend(
            backend: self, sandbox: sandbox, keyring: keyring,
            configure: { [members] in
                try $0.configure(
                    sessions: "{\(members)}", snapshots: holdsSnapshots ? "{\(members)}" : "{}", timeout: timeout,
                    more: more)
            })
        try running.configure(sandbox)
        if self == .passphraseVault { try await running.open().initialize(passphrase: Secret(Self.passphrase)) }
        return running
    }
}

/// A backend in a sandbox. Keep it alive for as long as the test runs: freeing it stops and removes everything.
package final class RunningBackend: Sendable {
    package let backend: Backend
    package let sandbox: Sandbox
    package let keyring: PrivateKeyring?
    fileprivate let configure: @Sendable (Sandbox) throws -> Void

    fileprivate init(
        backend: Backend, sandbox: Sandbox, keyring: PrivateKeyring?,
        configure: @escaping @Sendable (Sandbox) throws -> Void
    ) {
        self.backend = backend
        self.sandbox = sandbox
        self.keyring = keyring
        self.configure = configure
    }

    package func open() async throws -> Stores { try await sandbox.open() }

    /// Another user of the same store. On PostgreSQL it has a home of its own and shares only the database and key.
    package func replica() throws -> Sandbox {
        guard backend == .postgres else { return sandbox }
        let other = try Sandbox()
        try configure(other)
        return other
    }

    /// Makes class C unreadable in ``sandbox``: the keyring's own lock, or `lock --all` elsewhere.
    package func lock() async throws {
        if let keyring { try await keyring.lock() } else { try await open().lockAll() }
    }

    package func unlock() async throws {
        try await keyring?.unlock()
        try await Stores(unchecked: sandbox.configuration(), plugins: Backend.plugins).secretStores.unlockAll()
    }
}

extension [any SecretStore] {
    /// Unlocks without finishing pending work, as the keyring's own dialog would.
    fileprivate func unlockAll() async throws {
        for case let store as any LockableStore in self {
            try await store.unlock(UnlockRequest(passphrase: Secret(Backend.passphrase)))
        }
    }
}

extension Sandbox {
    package func open() async throws -> Stores { try await Stores.open(configuration(), plugins: Backend.plugins) }
}
#endif
