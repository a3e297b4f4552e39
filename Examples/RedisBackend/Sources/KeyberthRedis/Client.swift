import Keyberth
import KeyberthPluginKit
import Synchronization

/// Runs commands in order, off the cooperative pool, on a server that keeps what it is given. It repeats none.
final class Client: Sendable {
    /// With any other value, a sign-in or a sign-out could be lost, or be read late.
    private static let required: KeyValuePairs<String, String> = [
        "appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no",
        "maxmemory-policy": "noeviction", "replicaof": "",
    ]
    let timeout: Duration
    let queue: BlockingQueue = BlockingQueue("Redis")
    private let server: (host: String, port: Int32?, password: String?)
    private let idle: Mutex<Connection?> = Mutex(nil)

    init(_ context: BackendContext) throws {
        try context.settings.checkOptions(known: ["password"])
        guard let url = context.settings.url?.wholeMatch(of: #/unix://(/.+)|redis://([\w.-]+):([0-9]+)/#),
            UInt16(url.3 ?? "0") != nil
        else {
            throw StoreError(.configuration, "Set the url to redis://HOST:PORT or unix:///PATH, with nothing more.")
        }
        server = (String(url.1 ?? url.2 ?? ""), url.3.flatMap { Int32($0) }, context.settings.options["password"])
        timeout = context.timeout
    }

    func send(_ words: [String], _ data: [Bytes] = [], until deadline: Deadline? = nil) async throws -> [Bytes] {
        try await queue.perform(until: deadline ?? Deadline(after: timeout)) { [self] call in
            // A connection that fails is not put back, or its late reply would answer the next command.
            let connection: Connection = try idle.withLock { $0.take() }?.ifStillOpen ?? connect(for: call)
            let reply: [Bytes] = try connection.send(words, data, for: call)
            idle.withLock { $0 = connection }
            return reply
        }
    }

    func connect(for call: BlockingCall) throws -> Connection {
        let connection: Connection = try Connection(host: server.host, port: server.port, for: call)
        if let password = server.password { try connection.send(["AUTH", password], for: call) }
        for (name, value) in Self.required {
            if try connection.send(["CONFIG", "GET", name], for: call).last?.text == value { continue }
            throw StoreError(.configuration, "This Redis could lose a change. Set its \(name) to \"\(value)\".")
        }
        return connection
    }
}
