#if Vault && SecretService && Postgres
import Keyberth
import KeyberthHarness
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSealing
import KeyberthSecretService
import KeyberthSystem
import KeyberthTPM
import KeyberthVault

/// One subject, unlocked and empty, in a temporary home with whatever services it needs. Freeing it removes them all.
///
/// Preferences never lock, so they are measured beside a passphrase vault that does.
final class Rig: Sendable {
    static let app: String = "keyberth.bench"
    static let passphrase: Secret = Secret("a passphrase for the benchmark")
    static let plugins: [StorePlugin] = [.vault, .secretService, .postgres, .preferences, .tpm]

    let subject: Subject
    let environment: [String: String]
    let keyring: PrivateKeyring?
    let tpm: PrivateTPM?
    let database: Database?
    let stores: Stores
    let home: TemporaryHome

    /// With `databaseURL`, PostgreSQL is the user's own.
    init(_ subject: Subject, databaseURL: String? = nil) async throws {
        self.subject = subject
        let sessions: Subject = subject.holdsSecrets ? subject : .passphraseVault
        home = try TemporaryHome()
        keyring =
            [sessions.backend, sessions.key].contains("secret-service") ? try await PrivateKeyring(home: home) : nil
        tpm = sessions.key == "tpm" ? try await PrivateTPM() : nil
        database = subject.backend == "postgres" ? try await Database(url: databaseURL) : nil
        let keyFile: String = "\(home.path)/keyberth.key"
        try AtomicFile.write(Hex.digits(Sodium.randomBytes(32)), to: keyFile, underLock: false)
        let file: JSON = JSON([
            "app": .string(Self.app), "timeoutSeconds": JSON(60),
            "snapshots": JSON(["backend": .string(subject.backend)]),
            "sessions": JSON([
                "backend": .string(sessions.backend), "key": sessions.key.map(JSON.string),
                "url": database.map { .string($0.url) }, "keyFile": database == nil ? nil : .string(keyFile),
                "options": database.map { JSON(["schema": .string($0.schema)]) },
            ]),
        ])
        try AtomicFile.write(file.bytes, to: "\(home.path)/keyberth.json", underLock: false)
        environment = home.environment.merging(keyring?.environment ?? [:]) { $1 }
            .merging(database?.environment ?? [:]) { $1 }.merging(tpm?.environment ?? [:]) { $1 }
            .merging(["KEYBERTH_CONFIG": "\(home.path)/keyberth.json", "CREDENTIALS_DIRECTORY": home.path]) { $1 }
        stores = try await Stores.open(
            try StoreConfiguration.load(app: Self.app, environment: environment), plugins: Self.plugins)
        do {
            try database?.makeSchema()
        } catch let error as StoreError where error.code == .unreachable {
            // The backend can say what is wrong with a URL without showing its password.
            _ = try await stores.sessions.accounts()
            throw error
        }
        try await stores.initialize(passphrase: Self.passphrase)
    }

    deinit { try? dropKernelKeys(below: home.path) }

    /// The same store, saving under another protection class.
    func stores(for protection: Protection) async throws -> Stores {
        var configuration: StoreConfiguration = stores.configuration
        configuration.sessions.protection = protection
        return try await Stores.open(configuration, plugins: Self.plugins)
    }

    /// As after a reboot.
    func restart() async throws {
        if let keyring { try await keyring.restart(locked: true) } else { try await stores.lockAll() }
    }

    /// Where there is a keyring, it is the collection that locks.
    func lock() async throws {
        if let keyring { try await keyring.lock() } else { try await stores.lock() }
    }

    /// Without a kernel keyring, each open store must be unlocked by itself.
    func unlock(along others: [Stores] = []) async throws {
        try await keyring?.unlock()
        guard try await stores.unlock(UnlockRequest(passphrase: Self.passphrase)) == .thisProcess else { return }
        for other in others { try await other.unlock(UnlockRequest(passphrase: Self.passphrase)) }
    }

    func startWorker(_ arguments: [String]) throws -> ChildProcess {
        try ChildProcess([try Folder.resolve("/proc/self/exe"), Worker.flag] + arguments, environment: environment)
    }
}
#endif
