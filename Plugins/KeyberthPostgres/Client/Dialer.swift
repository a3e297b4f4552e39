#if Postgres
import Glibc
import Keyberth
import KeyberthPluginKit

/// Connects to the first host that answers. Without blocking, libpq would wait for a silent host for good.
///
/// A host that takes too long is not given up: the next one is tried beside it.
struct Dialer {
    private let address: ServerAddress
    private let call: BlockingCall
    private let preferred: Host?
    private let connectTimeout: Duration?
    private var waiting: [Host]
    private var running: [Handshake] = []
    private var nextTurn: Deadline = Deadline(after: .zero)
    private var failure: StoreError?

    init(_ address: ServerAddress, for call: BlockingCall) throws {
        let settings: [String: String] = address.effectiveSettings()
        guard let seconds = Int32((settings["connect_timeout"] ?? "0").filter { !$0.isWhitespace }) else {
            throw StoreError(.configuration, "connect_timeout must be a whole number of seconds. Correct it.")
        }
        let last: Host? = address.last.host.withLock { $0 }
        self.address = address
        self.call = call
        preferred = last
        connectTimeout = seconds > 0 ? .seconds(max(seconds, 2)) : nil
        waiting = Host.list(in: settings).puttingFirst { $0.name == last?.name && $0.port == last?.port }
    }

    mutating func connect() throws -> Handshake {
        while true {
            if !waiting.isEmpty, running.isEmpty || nextTurn.hasPassed { try startNext() }
            var requests: [pollfd] = running.compactMap(\.request)
            if requests.count == running.count { poll(&requests, nfds_t(requests.count), 20) }
            if let connected = advance() {
                address.last.host.withLock { $0 = connected.host }
                return connected
            }
            if let failure, running.isEmpty && waiting.isEmpty { throw failure }
            try call.check(waitingFor: "PostgreSQL")
        }
    }

    private mutating func startNext() throws {
        let addresses: [Host] = waiting.removeFirst().resolved().puttingFirst { [preferred] in $0 == preferred }
        waiting.insert(contentsOf: addresses.dropFirst(), at: 0)
        running.append(try Handshake(with: addresses[0], of: address, timeout: connectTimeout))
        nextTurn = Deadline(after: min(connectTimeout ?? .seconds(1), call.deadline.remaining / (waiting.count + 1)))
    }

    private mutating func advance() -> Handshake? {
        for handshake in running {
            do {
                if try handshake.advance() { return handshake }
            } catch {
                if running.last === handshake { nextTurn = Deadline(after: .zero) }
                running.removeAll { $0 === handshake }
                if failure == nil || error.code == .configuration { failure = error }
                guard error.code == .configuration else { continue }
                // psql stops here too. A later host could hold another database of the same name.
                (running, waiting) = ([], [])
                return nil
            }
        }
        return nil
    }
}

extension [Host] {
    fileprivate func puttingFirst(_ isPreferred: (Host) -> Bool) -> [Host] {
        filter(isPreferred) + filter { !isPreferred($0) }
    }
}
#endif
