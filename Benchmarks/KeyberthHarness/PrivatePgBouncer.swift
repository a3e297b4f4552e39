import Glibc
import KeyberthSystem

/// PgBouncer before every database of a private server, on a Unix socket. It ends when this value is freed.
package final class PrivatePgBouncer: Sendable {
    private let server: PrivatePostgres
    private let home: TemporaryHome
    private let process: ChildProcess

    /// `poolSize` is the number of server connections for each database.
    package init(before server: PrivatePostgres, mode: String = "transaction", poolSize: Int = 4) async throws {
        self.server = server
        home = try TemporaryHome()
        let settings: String = """
            [databases]
            * = host=\(server.home.path)/run
            [pgbouncer]
            listen_addr =
            listen_port = 5432
            unix_socket_dir = \(home.path)/run
            auth_type = trust
            auth_file = \(home.path)/users
            pool_mode = \(mode)
            default_pool_size = \(poolSize)
            max_client_conn = 400
            server_login_retry = 0.2
            log_connections = 0
            log_disconnections = 0

            """
        let path: String = "\(home.path)/pgbouncer.ini"
        try AtomicFile.write(Array(settings.utf8), to: path, underLock: false)
        try AtomicFile.write(Array("\"keyberth\" \"\"\n".utf8), to: "\(home.path)/users", underLock: false)
        // It refuses to run as root, as the server does.
        let owner: FileStatus? = try FileStatus.of(server.home.path)
        for path in [home.path, "\(home.path)/run", "\(home.path)/users", path] {
            guard let owner, owner.owner != geteuid() else { break }
            try systemCall("change the owner of \(path)") { chown(path, owner.owner, owner.group) }
        }
        // Debian puts it in a folder that is on root's path only.
        var environment: [String: String] = home.environment
        environment["PATH", default: "/usr/bin"] += ":/usr/sbin"
        process = try ChildProcess.daemon(server.asServerUser + ["pgbouncer", path], environment: environment)
        try await process.waitUntilReady("PgBouncer") { [process] in process.errors.contains("process up") }
    }

    /// The connection string that leads through the pooler to where `direct`, one of the server's, leads.
    package func url(for direct: String) -> String {
        direct.split(separator: server.home.path).joined(separator: home.path)
    }
}
