import Foundation
import Keyberth
import KeyberthSystem
import Synchronization

/// A small HTTP server on a free loopback port. Each request has a thread of its own, so `answer` may block.
package final class LoopbackServer: Sendable {
    package struct Request: Sendable {
        package let path: String
        /// By name in lower case.
        package let headers: [String: String]
        package let body: String

        package var form: [String: String] {
            Dictionary((FormEncoding.decode(Array(body.utf8)) ?? []).map { ($0.name, $0.value) }) { $1 }
        }
    }

    /// The bytes to send before the connection is closed.
    package struct Reply: Sendable {
        let bytes: [UInt8]

        package init(bytes: [UInt8]) { self.bytes = bytes }

        package init(raw: String) { bytes = Array(raw.utf8) }

        package init(_ status: Int, _ body: String, headers: [String] = []) {
            let lines = ["HTTP/1.1 \(status) Status", "Content-Length: \(body.utf8.count)", "Connection: close"]
            self.init(raw: (lines + headers + ["", body]).joined(separator: "\r\n"))
        }
    }

    private final class Log: Sendable {
        let requests = Mutex<[Request]>([])
    }

    package let port: Int
    private let listener: OpenFile
    private let log = Log()

    /// One that is not listening keeps its port, and refuses every connection.
    package init(isListening: Bool = true, answer: @escaping @Sendable (Request) -> Reply) throws {
        let kind = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
        listener = OpenFile(owning: try systemCall("make a socket") { socket(AF_INET, kind, 0) }, path: "a socket")
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        var size = socklen_t(MemoryLayout<sockaddr_in>.size)
        let descriptor = listener.descriptor
        try withUnsafeMutablePointer(to: &address) {
            try $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { pointer in
                try systemCall("bind") { bind(descriptor, pointer, size) }
                if isListening { try systemCall("listen") { listen(descriptor, 128) } }
                try systemCall("name the socket") { getsockname(descriptor, pointer, &size) }
            }
        }
        port = Int(UInt16(bigEndian: address.sin_port))
        Thread.detachNewThread { [listener, log] in
            while let client = try? systemCall("accept", { accept(listener.descriptor, nil, nil) }) {
                _ = fcntl(client, F_SETFD, FD_CLOEXEC)
                Thread.detachNewThread { Self.serve(client, log: log, answer: answer) }
            }
        }
    }

    deinit { shutdown(listener.descriptor, Int32(SHUT_RDWR)) }

    package var url: String { "http://127.0.0.1:\(port)" }
    package var requests: [Request] { log.requests.withLock { $0 } }

    private static func serve(_ client: Int32, log: Log, answer: (Request) -> Reply) {
        defer {
            shutdown(client, Int32(SHUT_RDWR))
            close(client)
        }
        guard let request = receive(from: client) else { return }
        log.requests.withLock { $0.append(request) }
        var rest = answer(request).bytes[...]
        while !rest.isEmpty {
            let sent = rest.withUnsafeBytes { send(client, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL)) }
            guard sent > 0 else { return }
            rest = rest.dropFirst(sent)
        }
    }

    private static func receive(from client: Int32) -> Request? {
        var text = ""
        var buffer = [UInt8](repeating: 0, count: 65_536)
        while let size = try? systemCall("receive", { recv(client, &buffer, buffer.count, 0) }), size > 0 {
            // Anything else, such as a TLS greeting, is hung up on.
            guard !text.isEmpty || (0x41...0x5A).contains(buffer[0]) else { return nil }
            text += String(decoding: buffer[..<size], as: UTF8.self)
            guard let gap = text.range(of: "\r\n\r\n") else { continue }
            let lines = text[..<gap.lowerBound].components(separatedBy: "\r\n")
            var headers: [String: String] = [:]
            for parts in lines.dropFirst().map({ $0.split(separator: ": ", maxSplits: 1) }) where parts.count == 2 {
                headers[parts[0].lowercased()] = String(parts[1])
            }
            let body = String(text[gap.upperBound...])
            guard body.utf8.count >= Int(headers["content-length"] ?? "") ?? 0 else { continue }
            return Request(path: String(lines[0].split(separator: " ")[1]), headers: headers, body: body)
        }
        return nil
    }
}
