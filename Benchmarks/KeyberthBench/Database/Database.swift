#if Vault && SecretService && Postgres
import FoundationEssentials
import Glibc
import Keyberth
import KeyberthHarness
import KeyberthSealing
import KeyberthSystem
import Synchronization

/// A schema for one rig, on a private server or on the user's. It is dropped when this value is freed.
final class Database: Sendable {
    /// It may hold a password.
    let url: String
    let schema: String = "keyberth_bench_\(Hex.encode(Sodium.randomBytes(6)))"
    private let server: PrivatePostgres?
    private let mayHaveSchema: Atomic<Bool> = Atomic(false)

    /// Starts a private server, unless there is a `url`.
    init(url: String?) async throws {
        if let url {
            (self.url, server) = (url, nil)
        } else {
            let started: PrivatePostgres = try await PrivatePostgres()
            (self.url, server) = (started.url, started)
            try connect().run(CommitRecordCounter.preparation)
        }
    }

    deinit {
        guard !isPrivate, mayHaveSchema.load(ordering: .relaxed) else { return }
        // A call that was cancelled may still be in a transaction, and the server may settle a deadlock against us.
        for _ in 0..<3 {
            do {
                try connect().run(
                    """
                    SET LOCAL client_min_messages = error; SET LOCAL lock_timeout = '20s';
                    DROP SCHEMA IF EXISTS \(schema) CASCADE
                    """)
                return
            } catch {
                usleep(300_000)
            }
        }
        Progress.note("keyberth-bench: Cannot drop its schema. Run: DROP SCHEMA IF EXISTS \(schema) CASCADE")
    }

    var isPrivate: Bool { server != nil }

    /// What workers need to find the user's password file, service file and certificates.
    var environment: [String: String] {
        guard !isPrivate else { return [:] }
        return ProcessInfo.processInfo.environment.filter { $0.key.hasPrefix("PG") || $0.key == "HOME" }
    }

    func connect() throws -> PostgresConnection { try PostgresConnection(url: url) }

    func makeSchema() throws {
        let connection: PostgresConnection = try connect()
        // Set first, because the schema can be made though the reply is lost.
        mayHaveSchema.store(true, ordering: .relaxed)
        try connection.run("CREATE SCHEMA \(schema)")
    }
}
#endif
