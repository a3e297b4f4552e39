#if Postgres
import CPostgres
import Glibc
import Keyberth
import KeyberthPluginKit

/// One attempt to connect to one host. It owns libpq's handle, also after it has succeeded.
final class Handshake {
    /// What libpq, the server or PgBouncer says when a setting is wrong, and waiting would not mend it.
    private static let refusals: [String] = [
        " 28P01: ", " 28000: ", " 3D000: ", " 42501: ", " 42704: ", " 22023: ", "could not match ", "service file",
        "definition of service", "authentication failed", "no such database", "no such user",
        "unsupported startup parameter", "channel binding",
    ]
    private static let tlsRefusals: [String] = [
        "certificate", "private key", "unknown ca", "SSL was required", "alert protocol version",
        "unsupported protocol",
    ]

    let handle: OpaquePointer
    let host: Host
    private let address: ServerAddress
    private let deadline: Deadline?
    private var step: PostgresPollingStatusType

    init(with host: Host, of address: ServerAddress, timeout: Duration?) throws {
        let settings: String = address.connectionString(with: host.parameters)
        guard let handle = ConnectGate.pass({ address.pq.connectStart(settings) }) else {
            throw SystemError(errno: ENOMEM, "connect to PostgreSQL")
        }
        self.handle = handle
        self.host = host
        self.address = address
        deadline = timeout.map(Deadline.init)
        step = address.pq.status(handle) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING
        _ = address.pq.setNoticeProcessor(handle, { _, _ in }, nil)
        // Only a verbose message gives the SQLSTATE of a refused connection.
        _ = address.pq.setErrorVerbosity(handle, PQERRORS_VERBOSE)
    }

    deinit { ConnectGate.pass { address.pq.finish(handle) } }

    /// What it waits for, or nil if it has failed.
    var request: pollfd? {
        guard step != PGRES_POLLING_FAILED else { return nil }
        let events: Int32 = step == PGRES_POLLING_READING ? POLLIN : POLLOUT
        return pollfd(fd: address.pq.socket(handle), events: Int16(events), revents: 0)
    }

    /// Goes on if the socket is ready, and says whether it has connected.
    func advance() throws(StoreError) -> Bool {
        if var request {
            if request.fd < 0 || poll(&request, 1, 0) > 0 {
                step = ConnectGate.pass { address.pq.connectPoll(handle) }
            } else if deadline?.hasPassed == true {
                let name: String = address.scrub(host.name.isEmpty ? host.address : host.name)
                throw StoreError(
                    .timedOut, "PostgreSQL at \"\(name)\" did not answer within connect_timeout. Check that it runs.")
            }
        }
        guard step != PGRES_POLLING_FAILED else { throw failure }
        return step == PGRES_POLLING_OK
    }

    private var failure: StoreError {
        let message: String = String(libpq: address.pq.errorMessage(handle))
        let cause: String = "Cannot connect to PostgreSQL (\(address.scrub(message)))."
        if address.pq.connectionNeedsPassword(handle) == 1 || message.hasPrefix("invalid ")
            || Self.refusals.contains(where: { message.contains($0) })
        {
            return StoreError(.configuration, "\(cause) Check the url, its role and its password.")
        }
        // The text before this names the host, which could be called anything.
        if let reason = message.split(separator: " failed: ", maxSplits: 1).last,
            Self.tlsRefusals.contains(where: { reason.contains($0) })
        {
            return StoreError(.configuration, "\(cause) Check the url's host, sslmode, sslrootcert and sslcert.")
        }
        return StoreError(.unreachable, "\(cause) Check the url, and that the server runs.")
    }
}
#endif
