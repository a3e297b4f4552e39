import Glibc
import Keyberth
import KeyberthSystem

/// Waits on a loopback port for the browser. It answers other requests with a refusal, and goes on waiting.
final class LoopbackListener: Sendable {
    /// The browser's request, which is still waiting for its page.
    struct Visit: Sendable {
        let callback: Callback
        fileprivate let connection: OpenFile

        func answer(_ page: Page) { LoopbackListener.send(page, over: connection) }
    }

    /// No page holds anything that a request or a server wrote.
    enum Page: String {
        case signedIn = "You are signed in. You can close this page."
        case failed = "You are not signed in. The program that sent you here says why."
        case unknown = "This address is not part of a sign-in that is under way."
    }

    private static let longestHead: Int = 65_536
    /// Browsers open connections that they may never use.
    private static let mostConnections: Int = 32

    let url: String
    private let path: String
    private let socket: OpenFile

    init(_ redirect: LoopbackRedirect) throws {
        let port: UInt16
        (socket, port) = try StoreError.translating {
            let wanted: UInt16 = (redirect.port ?? 0).bigEndian
            if redirect.host == "[::1]" {
                var address: sockaddr_in6 = sockaddr_in6()
                (address.sin6_family, address.sin6_port) = (sa_family_t(AF_INET6), wanted)
                inet_pton(AF_INET6, "::1", &address.sin6_addr)
                return (try Self.listen(AF_INET6, at: &address, for: redirect), address.sin6_port)
            }
            var address: sockaddr_in = sockaddr_in()
            (address.sin_family, address.sin_port) = (sa_family_t(AF_INET), wanted)
            inet_pton(AF_INET, "127.0.0.1", &address.sin_addr)
            return (try Self.listen(AF_INET, at: &address, for: redirect), address.sin_port)
        }
        url = redirect.url(port: UInt16(bigEndian: port))
        path = redirect.path
    }

    /// The first request with this state, or nil at the deadline.
    func visit(withState state: String, until deadline: Deadline) async throws -> Visit? {
        var open: [(connection: OpenFile, head: [UInt8])] = []
        // Nothing here blocks, and a person is not kept waiting by a pause this short.
        return try await deadline.poll(pausing: .milliseconds(20) ... .milliseconds(50)) { () -> Visit? in
            for _ in 0..<Self.mostConnections / 2 {
                let accepted: Int32 = accept(socket.descriptor, nil, nil)
                if accepted < 0 { break }
                _ = fcntl(accepted, F_SETFD, FD_CLOEXEC)
                open.append((OpenFile(owning: accepted, path: "the browser's connection"), []))
            }
            for (connection, earlier) in exchange(&open, with: []).suffix(Self.mostConnections) {
                var head: [UInt8] = earlier
                guard Self.receive(into: &head, from: connection) else { continue }
                guard head.contains("\r\n\r\n".utf8) else {
                    open.append((connection, head))
                    continue
                }
                if let callback = Self.callback(in: head, at: path), Secret(callback["state"] ?? "") == Secret(state) {
                    return Visit(callback: callback, connection: connection)
                }
                Self.send(.unknown, over: connection)
            }
            return nil
        }
    }

    static func callback(in head: [UInt8], at path: String) -> Callback? {
        let words: [Substring] = String(decoding: head.prefix { $0 != 0x0D }, as: UTF8.self).split(separator: " ")
        guard words.count == 3, words[0] == "GET", words[1].hasPrefix("\(path)?") else { return nil }
        return Callback(String(words[1].dropFirst(path.count + 1)))
    }

    private static func listen<Address>(_ family: Int32, at address: inout Address, for redirect: LoopbackRedirect)
        throws -> OpenFile
    {
        let action: String = "listen for the browser on \(redirect.host)\(redirect.port.map { ":\($0)" } ?? "")"
        let kind: Int32 = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue)
        let socket: OpenFile = OpenFile(
            owning: try systemCall(action) { Glibc.socket(family, kind, 0) }, path: "a socket")
        var (yes, size): (Int32, socklen_t) = (1, socklen_t(MemoryLayout<Address>.size))
        // A fixed port can then be used again at once. It still cannot be shared with another listener.
        setsockopt(socket.descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, 4)
        try withUnsafeMutablePointer(to: &address) { pointer in
            let generic: UnsafeMutablePointer<sockaddr> = UnsafeMutableRawPointer(pointer).assumingMemoryBound(
                to: sockaddr.self)
            try systemCall(action) { bind(socket.descriptor, generic, size) }
            try systemCall(action) { Glibc.listen(socket.descriptor, 64) }
            try systemCall(action) { getsockname(socket.descriptor, generic, &size) }
        }
        return socket
    }

    /// Returns false if the connection is of no more use.
    private static func receive(into head: inout [UInt8], from connection: OpenFile) -> Bool {
        var buffer: [UInt8] = Array(repeating: 0, count: longestHead)
        let count: Int = recv(connection.descriptor, &buffer, buffer.count, Int32(MSG_DONTWAIT))
        guard count > 0 else { return count < 0 && (errno == EAGAIN || errno == EINTR) }
        head += buffer[..<count]
        return head.count <= longestHead
    }

    private static func send(_ page: Page, over connection: OpenFile) {
        let body: String =
            "<!doctype html><html lang=en><meta charset=utf-8><title>Sign-in</title><p>\(page.rawValue)</p></html>\n"
        let text: String = [
            page == .signedIn ? "HTTP/1.1 200 OK" : "HTTP/1.1 400 Bad Request",
            "Content-Type: text/html; charset=utf-8",
            "Content-Length: \(body.utf8.count)", "Content-Security-Policy: default-src 'none'",
            "Referrer-Policy: no-referrer", "Cache-Control: no-store", "Connection: close", "", body,
        ].joined(separator: "\r\n")
        _ = Glibc.send(connection.descriptor, text, text.utf8.count, Int32(MSG_NOSIGNAL | MSG_DONTWAIT))
    }
}
