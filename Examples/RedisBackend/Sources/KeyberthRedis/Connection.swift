import CHiredis
import Glibc
import Keyberth
import KeyberthPluginKit

/// Owns one hiredis connection. Its calls block, and only one thread at a time may make them.
final class Connection: @unchecked Sendable {
    private let context: UnsafeMutablePointer<redisContext>
    /// Nil if the server has hung up. Nothing else makes an idle connection readable.
    var ifStillOpen: Connection? { isReady(for: POLLIN, milliseconds: 0) ? nil : self }

    /// Without a port, `host` is the path of a socket.
    init(host: String, port: Int32?, for call: BlockingCall) throws {
        let limit: timeval = timeval(tv_sec: Int(call.deadline.remaining.components.seconds) + 1, tv_usec: 0)
        context = port.map { redisConnectWithTimeout(host, $0, limit) } ?? redisConnectUnixWithTimeout(host, limit)
        guard context.pointee.err == 0 else {
            let cause: String = withUnsafeBytes(of: context.pointee.errstr) { Bytes($0.prefix { $0 != 0 }).text }
            throw StoreError(.unreachable, "Cannot reach Redis: \(cause). Start it, or check the url.")
        }
        _ = fcntl(context.pointee.fd, F_SETFD, FD_CLOEXEC)  // A child would keep a dead holder's lock.
        if port != nil { redisEnableKeepAlive(context) }
    }

    deinit { redisFree(context) }

    /// Any thread may call it.
    func close() { shutdown(context.pointee.fd, Int32(SHUT_RDWR)) }

    /// Sends one command, made of `words` and then `data`, and returns the reply's strings and numbers in a flat list.
    @discardableResult func send(_ words: [String], _ data: [Bytes] = [], for call: BlockingCall) throws -> [Bytes] {
        var rest: ArraySlice<UInt8> = Bytes("*\(words.count + data.count)\r\n")[...]
        for part in words.map({ Bytes($0) }) + data { rest += Bytes("$\(part.count)\r\n") + part + Bytes("\r\n") }
        let flags: Int32 = Int32(MSG_NOSIGNAL | MSG_DONTWAIT)  // hiredis uses write(2), whose SIGPIPE ends the app.
        while !rest.isEmpty {
            repeat { try call.check(waitingFor: "Redis") } while !isReady(for: POLLOUT)
            let count: Int = rest.withUnsafeBytes { Glibc.send(context.pointee.fd, $0.baseAddress, $0.count, flags) }
            guard count >= 0 || errno == EAGAIN else { throw StoreError.broken }
            rest = rest.dropFirst(max(0, count))
        }
        return try receive(after: words[0], for: call)
    }

    func receive(after command: String, for call: BlockingCall) throws -> [Bytes] {
        var reply: UnsafeMutableRawPointer?
        defer { freeReplyObject(reply) }
        while redisGetReplyFromReader(context, &reply) == REDIS_OK {
            if let reply { return try flatten(reply.load(as: redisReply.self), command) }
            while !isReady(for: POLLIN) { try call.check(waitingFor: "Redis") }
            guard redisBufferRead(context) == REDIS_OK else { break }
        }
        throw StoreError.broken
    }

    private func flatten(_ reply: redisReply, _ command: String) throws -> [Bytes] {
        let bytes: Bytes = Bytes(UnsafeRawBufferPointer(start: reply.str, count: reply.len))
        if reply.type == REDIS_REPLY_ERROR { throw StoreError(reply: bytes.text, to: command) }
        if reply.type == REDIS_REPLY_INTEGER { return [Bytes("\(reply.integer)")] }
        if reply.type != REDIS_REPLY_ARRAY { return [bytes] }
        return try (0..<reply.elements).flatMap { try flatten(reply.element[$0]!.pointee, command) }
    }

    private func isReady(for event: Int32, milliseconds: Int32 = 100) -> Bool {
        var request: pollfd = pollfd(fd: context.pointee.fd, events: Int16(event), revents: 0)
        return poll(&request, 1, milliseconds) > 0
    }
}
