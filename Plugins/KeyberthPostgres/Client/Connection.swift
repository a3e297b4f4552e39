#if Postgres
import CPostgres
import Glibc
import Keyberth
import KeyberthPluginKit

/// One libpq connection, used from one thread at a time. It never waits longer than its caller allows.
/// After any error it is in an unknown state, and must be dropped.
final class Connection {
    /// How often a wait looks at the deadline and for cancellation, in milliseconds.
    private static let slice: Int32 = 50

    /// Tells this connection from any other.
    let tag: UInt64 = .random(in: 0 ... .max)
    let address: ServerAddress
    /// The present caller's deadline and cancellation.
    var call: BlockingCall
    /// Whether the present caller has sent a COMMIT, so that its work must not be repeated.
    var hasSentCommit: Bool = false
    /// Whether the tables were seen to exist in a known version.
    var hasSchema: Bool = false
    /// Whether the server's session is this connection's alone. Behind a pooler, nothing may outlast a transaction.
    private(set) var ownsSession: Bool = false

    private let pq: LibPQ
    private let handshake: Handshake
    private let handle: OpaquePointer
    private let transactionSettings: Query
    /// The names of the prepared statements, by the address of their text.
    private var names: [UnsafePointer<UInt8>: String] = [:]
    /// Whether the last ``select(_:)`` was answered about as fast as a thread is woken.
    private(set) var isServerNear: Bool = false
    private var hasUnreadAnswer: Bool = false

    init(to address: ServerAddress, timeout: Duration, for call: BlockingCall) throws {
        var dialer: Dialer = try Dialer(address, for: call)
        handshake = try dialer.connect()
        handle = handshake.handle
        pq = address.pq
        self.address = address
        self.call = call
        transactionSettings = .settings(for: address, timeout: timeout, in: .transaction)
        guard pq.setnonblocking(handle, 1) == 0, pq.enterPipelineMode(handle) == 1 else { throw lost }
        guard address.poolMode != .transaction else { return }
        let scope: Query.Scope = address.poolMode == .session ? .session : .sessionOf(process: pq.backendPID(handle))
        ownsSession = try exchange([.settings(for: address, timeout: timeout, in: scope)])[0].count > 0
    }

    @discardableResult
    func run(_ query: Query) throws -> QueryResult { try run([query])[0] }

    /// Runs the statements in one round trip, and returns a result for each. Only the first may begin a transaction.
    @discardableResult
    func run(_ queries: [Query]) throws -> [QueryResult] {
        guard !ownsSession, pq.transactionStatus(handle) == PQTRANS_IDLE else { return try exchange(queries) }
        let opening: [Query] = [.begin, transactionSettings]
        // The result of the settings stands in for that of BEGIN.
        if queries.first?.isBegin == true { return Array(try exchange(opening + queries.dropFirst()).dropFirst()) }
        return Array(try exchange(opening + queries + [.commit]).dropFirst(2).dropLast())
    }

    /// Runs a statement that changes nothing.
    func select(_ query: Query) throws -> QueryResult {
        let limit: Deadline = Deadline(after: .microseconds(200))
        defer { isServerNear = !limit.hasPassed }
        return try run(query)
    }

    /// Does the same if the server is near and answers within a millisecond, and else returns nil.
    func selectAtOnce(_ query: Query) throws -> QueryResult? {
        guard isServerNear, let name = names[query.sql.utf8Start] else { return nil }
        guard query.send(on: handle, preparedAs: name, with: pq), pq.pipelineSync(handle) == 1 else { throw lost }
        let limit: Deadline = Deadline(after: .microseconds(200))
        let isAnswered: Bool =
            pq.flush(handle) == 0 && isReady(for: POLLIN, within: 1) && pq.consumeInput(handle) == 1
            && pq.isBusy(handle) == 0
        (isServerNear, hasUnreadAnswer) = (isAnswered && !limit.hasPassed, !isAnswered)
        guard isAnswered else { return nil }
        // The end of the pipeline is sent with the rows. Should it be late, this gives up after one slice.
        call = BlockingCall(deadline: limit)
        return try receive(1)[0]
    }

    /// Waits a moment for notifications, and returns their payloads.
    func notifications(waiting milliseconds: Int32) throws -> [String] {
        let early: [String] = takeNotifications()
        guard early.isEmpty, isReady(for: POLLIN, within: milliseconds) else { return early }
        guard pq.consumeInput(handle) == 1 else { throw lost }
        return takeNotifications()
    }

    private func takeNotifications() -> [String] {
        var payloads: [String] = []
        while let notification = pq.notifies(handle) {
            payloads.append(String(cString: notification.pointee.extra))
            pq.freemem(notification)
        }
        return payloads
    }

    private func exchange(_ queries: [Query]) throws -> [QueryResult] {
        if Swift.exchange(&hasUnreadAnswer, with: false) { _ = try receive(1) }
        let prepared: [String?] = try queries.map { ownsSession ? try name(of: $0.sql) : nil }
        for (name, query) in zip(prepared, queries) {
            guard query.send(on: handle, preparedAs: name, with: pq) else { throw lost }
        }
        return try results(expecting: queries.count)
    }

    private func name(of sql: StaticString) throws -> String {
        if let name = names[sql.utf8Start] { return name }
        let name: String = "keyberth\(names.count)"
        guard pq.sendPrepare(handle, name, sql.description, 0, nil) == 1 else { throw lost }
        _ = try results(expecting: 1)
        names[sql.utf8Start] = name
        return name
    }

    private func results(expecting count: Int) throws -> [QueryResult] {
        guard pq.pipelineSync(handle) == 1 else { throw lost }
        return try receive(count)
    }

    private func receive(_ count: Int) throws -> [QueryResult] {
        var results: [QueryResult] = []
        while true {
            while pq.isBusy(handle) == 1 {
                let unsent: Int32 = pq.flush(handle)
                guard unsent >= 0 else { throw lost }
                // Flushing reads too, and may have brought the answer.
                if pq.isBusy(handle) == 0 { break }
                try wait(for: unsent == 1 ? POLLIN | POLLOUT : POLLIN)
                guard pq.consumeInput(handle) == 1 else { throw lost }
            }
            guard let result = pq.getResult(handle).map({ QueryResult(owning: $0, of: pq) }) else {
                guard pq.status(handle) == CONNECTION_OK else { throw lost }
                continue
            }
            if let failure = result.failure {
                throw StoreError(sqlState: failure.state, message: address.scrub(failure.message))
            }
            if !result.endsPipeline {
                results.append(result)
            } else if results.count == count {
                return results
            } else {
                throw lost
            }
        }
    }

    private func wait(for events: Int32) throws {
        // A commit gets a second to report its outcome, even to a caller that was cancelled.
        var grace: Int32 = hasSentCommit ? 1000 : 0
        while !isReady(for: events, within: Self.slice) {
            grace = max(0, grace - Self.slice)
            if grace == 0 || call.deadline.hasPassed { try call.check(waitingFor: "PostgreSQL") }
        }
    }

    private func isReady(for events: Int32, within milliseconds: Int32) -> Bool {
        var request: pollfd = pollfd(fd: pq.socket(handle), events: Int16(events), revents: 0)
        return request.fd < 0 || poll(&request, 1, milliseconds) > 0
    }

    private var lost: StoreError {
        StoreError(sqlState: "", message: address.scrub(String(libpq: pq.errorMessage(handle))))
    }
}
#endif
