#if Vault && SecretService && Postgres
import Glibc
import KeyberthHarness
import KeyberthSystem

/// GET and SET of unencrypted values, over one blocking connection to a private Redis.
final class RedisBaseline: TableBaseline {
    private let server: PrivateRedis
    private let connection: OpenFile
    private var buffer: [UInt8] = Array(repeating: 0, count: 16_384)
    private var unread: [UInt8] = []

    init(_ server: PrivateRedis, items: Int) throws {
        self.server = server
        connection = try Self.connect(toPort: server.port)
        try send(Self.command("AUTH", server.password))
        try expectOK()
        // One command for many items, so that filling does not wait for the disk each time.
        for start in stride(from: 0, to: items, by: 500) {
            try Task.checkCancellation()
            let pairs: [String] = (start..<min(start + 500, items)).flatMap { ["item-\($0)", Payload(item: $0).text] }
            try send(Self.command(["MSET"] + pairs))
            try expectOK()
        }
    }

    func read(_ expected: Payload) throws -> Int {
        let request: [UInt8] = Self.command("GET", "item-\(expected.item)")
        let watch: Stopwatch = Stopwatch()
        try send(request)
        let header: String = try line()
        guard header.first == "$", let size = Int(header.dropFirst()), size >= 0 else {
            throw baselineFailure("Redis", "it answered \(header)")
        }
        let value: [UInt8] = try take(size)
        let nanoseconds: Int = watch.nanoseconds
        try expected.check(String(decoding: value, as: UTF8.self))
        return nanoseconds
    }

    func write(_ payload: Payload) throws -> Int {
        let request: [UInt8] = Self.command("SET", "item-\(payload.item)", payload.text)
        let watch: Stopwatch = Stopwatch()
        try send(request)
        try expectOK()
        return watch.nanoseconds
    }

    private static func command(_ words: String...) -> [UInt8] { command(words) }

    private static func command(_ words: [String]) -> [UInt8] {
        Array(("*\(words.count)\r\n" + words.map { "$\($0.utf8.count)\r\n\($0)\r\n" }.joined()).utf8)
    }

    private func send(_ bytes: [UInt8]) throws {
        var sent: Int = 0
        while sent < bytes.count {
            sent += try systemCall("write to Redis") {
                bytes[sent...].withUnsafeBytes {
                    Glibc.send(connection.descriptor, $0.baseAddress, $0.count, Int32(MSG_NOSIGNAL))
                }
            }
        }
    }

    private func expectOK() throws {
        let reply: String = try line()
        guard reply == "+OK" else { throw baselineFailure("Redis", "it answered \(reply)") }
    }

    private func line() throws -> String {
        while true {
            if let end = unread.firstIndex(of: 0x0D) { return String(decoding: try take(end), as: UTF8.self) }
            try receive()
        }
    }

    /// The next `count` bytes, without the line end that follows them.
    private func take(_ count: Int) throws -> [UInt8] {
        while unread.count < count + 2 { try receive() }
        defer { unread.removeFirst(count + 2) }
        return Array(unread[..<count])
    }

    private func receive() throws {
        let (descriptor, capacity): (Int32, Int) = (connection.descriptor, buffer.count)
        let count: Int = try systemCall("read from Redis") { recv(descriptor, &buffer, capacity, 0) }
        guard count > 0 else { throw baselineFailure("Redis", "it closed the connection") }
        unread += buffer[..<count]
    }

    private static func connect(toPort port: Int) throws -> OpenFile {
        let kind: Int32 = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
        let descriptor: Int32 = try systemCall("make a socket") { socket(AF_INET, kind, 0) }
        let file: OpenFile = OpenFile(owning: descriptor, path: "a socket")
        var isOn: Int32 = 1
        try systemCall("set up a socket") {
            setsockopt(descriptor, Int32(IPPROTO_TCP), TCP_NODELAY, &isOn, socklen_t(MemoryLayout<Int32>.size))
        }
        var address: sockaddr_in = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = UInt16(port).bigEndian
        address.sin_addr.s_addr = UInt32(0x7F00_0001).bigEndian
        try withUnsafePointer(to: address) {
            try $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { address in
                _ = try systemCall("connect to Redis") {
                    Glibc.connect(descriptor, address, socklen_t(MemoryLayout<sockaddr_in>.size))
                }
            }
        }
        return file
    }
}
#endif
