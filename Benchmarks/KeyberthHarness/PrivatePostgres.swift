import Glibc
import KeyberthSystem
import Synchronization

/// A PostgreSQL server in a temporary folder, on a Unix socket and with its default durability.
/// It is stopped and removed when this value is freed or the process ends, even by SIGKILL.
package final class PrivatePostgres: Sendable {
    private static let sharedServer: Task<PrivatePostgres, any Error> = Task { try await PrivatePostgres() }

    /// Waits for the lock that the owner holds while it lives, and then takes the server down.
    private static let janitorScript: String = """
        flock "$1/owner" true
        pid=$(head -n 1 "$1/cluster/postmaster.pid") && kill -QUIT "$pid" && kill -CONT "$pid"
        for try in $(seq 200); do [ -e "$1/cluster/postmaster.pid" ] && sleep 0.05 || break; done
        for try in $(seq 50); do rm -rf "$1" && break; sleep 0.2; done
        """

    package let home: TemporaryHome
    private let programs: String
    /// What goes before a command to run it as the server's user. PostgreSQL refuses to run as root.
    let asServerUser: [String]
    private let ownerLock: OpenFile
    private let janitor: ChildProcess
    let server: Mutex<ChildProcess?> = Mutex(nil)
    /// Settings for the next start, in addition to the usual ones or in their place.
    let extraSettings: Mutex<[String]> = Mutex([])

    package init() async throws {
        programs = try Self.findPrograms()
        home = try TemporaryHome()
        ownerLock = try OpenFile.updating("\(home.path)/owner")
        let descriptor: Int32 = ownerLock.descriptor
        try systemCall("lock \(ownerLock.path)") { flock(descriptor, LOCK_EX) }
        let nobody: UInt32 = 65534
        for path in [home.path, "\(home.path)/run", ownerLock.path] where geteuid() == 0 {
            try systemCall("change the owner of \(path)") { chown(path, nobody, nobody) }
        }
        let dropRoot: [String] = ["setpriv", "--reuid=\(nobody)", "--regid=\(nobody)", "--clear-groups"]
        asServerUser = (geteuid() == 0 ? dropRoot : []) + ["env", "--chdir=/"]
        janitor = try ChildProcess(
            asServerUser + ["sh", "-c", Self.janitorScript, "janitor", home.path], environment: home.environment)
        try await run(
            "initdb", ["-D", cluster, "-U", "keyberth", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8"])
        try await restart()
    }

    deinit {
        flock(ownerLock.descriptor, LOCK_UN)
        while janitor.isRunning { usleep(2000) }
    }

    /// One server for all the tests of a process. Do not kill or pause it.
    package static func shared() async throws -> PrivatePostgres { try await sharedServer.value }

    /// The connection string of the server's first database.
    package var url: String { url(of: "postgres") }

    /// Makes an empty database, and returns its connection string.
    package func makeDatabase() async throws -> String {
        let name: String = "keyberth_\(String(UInt64.random(in: 0 ... .max), radix: 16))"
        try await query("CREATE DATABASE \(name)", at: url)
        return url(of: name)
    }

    /// Runs SQL through `psql`, and returns the rows: one on each line, with `|` between the columns.
    @discardableResult
    package func query(_ sql: String, at url: String) async throws -> String {
        let text: String = try await run("psql", ["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", url], input: sql)
        return text.hasSuffix("\n") ? String(text.dropLast()) : text
    }

    /// Waits until the database has no client. The server may still commit for one that was killed, until it lets go.
    package func waitForClientsToLeave(_ url: String) async throws {
        let clients: String = """
            SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
            """
        try await waitUntil("the database's clients to leave") { try await query(clients, at: url) == "0" }
    }

    /// The whole database as SQL.
    package func dump(_ url: String) async throws -> String {
        try await run("pg_dump", ["--no-owner", "--inserts", "-d", url])
    }

    /// Sends SIGKILL to every process of the server.
    package func kill() {
        guard let running = server.withLock({ $0.take() }) else { return }
        running.signal(SIGSTOP)
        for pid in Self.children(of: running.pid) { Glibc.kill(pid, SIGKILL) }
        running.kill()
        // What a reboot would clear: the shared memory, and the file that names a process which is gone.
        let path: String = "\(cluster)/postmaster.pid"
        let lines: [ArraySlice<UInt8>] = Self.head(of: path).split(separator: 0x0A, omittingEmptySubsequences: false)
        if lines.count > 6, let digits = lines[6].split(separator: 0x20).last,
            let segment = Int32(String(decoding: digits, as: UTF8.self))
        {
            shmctl(segment, IPC_RMID, nil)
        }
        unlink(path)
    }

    /// Starts the server, after killing it if it runs, and waits until it has recovered.
    package func restart() async throws {
        kill()
        let settings: [String] = [
            "listen_addresses=", "unix_socket_directories=\(home.path)/run", "max_connections=400",
            "dynamic_shared_memory_type=mmap",
        ]
        let options: [String] = (settings + extraSettings.withLock { $0 }).flatMap { ["-c", $0] }
        let started: ChildProcess = try ChildProcess(
            asServerUser + ["\(programs)/postgres", "-D", cluster] + options,
            environment: home.environment)
        server.withLock { $0 = started }
        try await waitUntil("PostgreSQL to start", timeout: .seconds(120)) {
            guard started.isRunning else { throw SystemError(.misconfigured, "PostgreSQL stopped: \(started.errors)") }
            return started.errors.contains("ready to accept connections")
        }
    }

    /// Stops every process of the server where it stands, so that it answers nothing, or lets them go on.
    package func setPaused(_ isPaused: Bool) {
        guard let running = server.withLock({ $0 }) else { return }
        running.signal(isPaused ? SIGSTOP : SIGCONT)
        for pid in Self.children(of: running.pid) { Glibc.kill(pid, isPaused ? SIGSTOP : SIGCONT) }
    }

    private var cluster: String { "\(home.path)/cluster" }

    private func url(of database: String) -> String { "postgresql:///\(database)?host=\(home.path)/run&user=keyberth" }

    @discardableResult
    private func run(_ program: String, _ arguments: [String], input: String = "") async throws -> String {
        let outcome: ChildProcess.Outcome = try await ChildProcess.run(
            asServerUser + ["\(programs)/\(program)"] + arguments, environment: home.environment,
            input: Array(input.utf8))
        guard outcome.status == 0 else { throw SystemError(.misconfigured, "\(program) failed: \(outcome.errors)") }
        return outcome.output
    }

    private static func findPrograms() throws -> String {
        let root: String = "/usr/lib/postgresql"
        for version in try Folder.names(in: root).compactMap({ Int($0) }).sorted(by: >)
        where try FileStatus.of("\(root)/\(version)/bin/initdb") != nil {
            return "\(root)/\(version)/bin"
        }
        throw SystemError(.misconfigured, "No PostgreSQL server is in \(root). Install the package postgresql.")
    }

    /// Each of the server's processes starts a session of its own, so no process group holds them all.
    private static func children(of parent: Int32) -> [Int32] {
        ((try? Folder.names(in: "/proc")) ?? []).compactMap { Int32($0) }.filter { pid in
            let afterName: ArraySlice<UInt8>? = head(of: "/proc/\(pid)/stat").split(separator: UInt8(ascii: ")")).last
            return afterName?.split(separator: 0x20).dropFirst().first?.elementsEqual(String(parent).utf8) == true
        }
    }

    private static func head(of path: String) -> [UInt8] { (try? OpenFile.reading(path)?.read(upTo: 1024)) ?? [] }
}
