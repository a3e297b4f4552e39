#if Postgres
import Keyberth
import KeyberthPluginKit
import Synchronization

/// A connection string, parsed and checked, and how to use the server. No message made here holds its password.
struct ServerAddress: Sendable, CustomReflectable {
    enum PoolMode: String {
        case session, transaction
    }

    /// The host that answered last, so that a silent one before it delays only the first connection.
    final class LastHost: Sendable {
        let host: Mutex<Host?> = Mutex(nil)
    }

    /// The keywords that decide which tables answer.
    static let locating: [String] = ["host", "hostaddr", "port", "dbname", "user", "options"]

    let pq: LibPQ
    let last: LastHost = LastHost()
    /// The schema that holds the tables, in place of the role's search path.
    var schema: String?
    /// Nil leaves it to each connection to find out.
    var poolMode: PoolMode?
    /// Whether the connections are for leases, which need no durable commit and must notice a lost peer soon.
    var isForLeases: Bool = false

    /// libpq's keywords and their values.
    private let parameters: [String: String]
    /// What the environment says of the server, where the service in PGSERVICE may say otherwise.
    private let outranked: [(keyword: String, variable: String, value: String)]

    init(_ url: String, environment: [String: String], timeout: Duration) throws {
        pq = try LibPQ.load()
        // libpq's own complaint quotes the string.
        guard !url.utf8.contains(0), let options = pq.conninfoParse(url, nil) else { throw Self.malformed }
        var given: [String: String] = [:]
        var inherited: [(keyword: String, variable: String, value: String)] = []
        for option in pq.take(options) {
            given[option.keyword] = option.value
            if option.value == nil, let variable = option.variable, let value = environment[variable] {
                inherited.append((option.keyword, variable, value))
            }
        }
        // An unescaped @ or / in a password spills it into these, which libpq's messages repeat.
        // They are searched by scalars, because a combining mark makes one character with the sign before it.
        let hosts: [Substring.UnicodeScalarView] = given["host"]?.unicodeScalars.split(separator: ",") ?? []
        guard hosts.allSatisfy({ $0.first == "/" || !$0.dropFirst().contains("@") }),
            given["host"]?.unicodeScalars.first != "@" || !url.utf8.contains("@@".utf8),
            given["port"]?.allSatisfy({ $0.isNumber || $0 == "," }) != false,
            given["dbname"]?.unicodeScalars.contains("@") != true || !url.utf8.contains("://".utf8)
        else { throw Self.malformed }
        // So does a semicolon or an ampersand in the wrong place.
        for (keyword, value) in given where !["password", "sslpassword", "options"].contains(keyword) {
            if ["password=", "pwd="].contains(where: { value.lowercased().utf8.contains($0.utf8) }) {
                throw Self.malformed
            }
        }
        let service: String? = inherited.first { $0.keyword == "service" }?.value
        outranked = service == nil ? [] : inherited.filter { Self.locating.contains($0.keyword) }
        // A service file outranks the environment, and only libpq reads it.
        if let service { given["service"] = service }
        if given["service"] == nil { for setting in inherited { given[setting.keyword] = setting.value } }
        given.merge([
            "fallback_application_name": "keyberth", "keepalives_idle": "10", "keepalives_interval": "5",
            "tcp_user_timeout": String(Int(min(max(timeout / 2, .seconds(5)), .seconds(60)) / .milliseconds(1))),
        ]) { own, _ in own }
        // A standby lags, and could return a session that was signed out.
        if given["target_session_attrs"] != "read-write" { given["target_session_attrs"] = "primary" }
        given["client_encoding"] = "UTF8"
        parameters = given
    }

    var customMirror: Mirror { Mirror(self, children: []) }

    /// The connection string with some values replaced. Only in this form does an empty value hide the environment's.
    func connectionString(with changes: [String: String]) -> String {
        var all: [String: String] = parameters.merging(changes) { $1 }
        if isForLeases { all["tcp_user_timeout"] = "2000" }
        return all.map { keyword, value in
            let escaped: [UInt8] = value.utf8.flatMap { $0 == 0x27 || $0 == 0x5C ? [0x5C, $0] : [$0] }
            return "\(keyword)='\(String(decoding: escaped, as: UTF8.self))'"
        }.joined(separator: " ")
    }

    /// The settings that libpq would connect by now, after its service file, the environment and its defaults.
    func effectiveSettings() -> [String: String] {
        // libpq has no call for this. It refuses the mode after it has gathered them, and before it connects.
        let refused: LibPQ.Handle = pq.connectStart(connectionString(with: ["sslmode": "-", "password": "-"]))
        defer { pq.finish(refused) }
        return pq.take(pq.conninfo(refused)).reduce(into: [:]) { $0[$1.keyword] = $1.value }
    }

    /// The variables that name another server, database or role than the service in PGSERVICE does.
    func overruledVariables() -> [String] {
        guard !outranked.isEmpty else { return [] }
        let settings: [String: String] = effectiveSettings()
        return outranked.filter { settings[$0.keyword] != $0.value }.map(\.variable)
    }

    /// The first line of a message from libpq or the server, fit to show.
    func scrub(_ message: String) -> String {
        var line: String = String(message.prefix { !$0.isNewline }.prefix(500))
        if let password = parameters["password"], !password.isEmpty {
            line = String(decoding: Array(line.utf8).replacing(password.utf8, with: "…".utf8), as: UTF8.self)
        }
        return PlainText.printable(line.split(separator: " ").joined(separator: " "))
    }

    private static let malformed: StoreError = StoreError(
        .configuration,
        "The url of the backend postgres is not a libpq connection string. Write it as "
            + "postgresql://user@host/database, with any @, / or % in a password percent-encoded.")
}
#endif
