import Glibc
import Keyberth
import KeyberthSystem

/// Standard input, output or error. Whoever shares one may have made it non-blocking, so each call is ready to wait.
struct StandardStream {
    /// Nobody reads the stream any more, as after `keyberth secret list | head`.
    struct ReaderGone: Error {}

    static let input: StandardStream = StandardStream(descriptor: 0, name: "standard input")
    static let output: StandardStream = StandardStream(descriptor: 1, name: "standard output")
    static let errors: StandardStream = StandardStream(descriptor: 2, name: "standard error")

    let descriptor: Int32
    let name: String

    /// Reads `count` bytes, or fewer at the end.
    func read(upTo count: Int) throws -> [UInt8] {
        try [UInt8](unsafeUninitializedCapacity: count) { buffer, filled in
            while filled < count, let start = buffer.baseAddress {
                let rest: Int = count - filled
                let next: UnsafeMutablePointer<UInt8> = start + filled
                let received: Int = try whenReady(for: POLLIN, to: "read") { Glibc.read(descriptor, next, rest) }
                if received == 0 { break }
                filled += received
            }
        }
    }

    func write(_ buffer: UnsafeRawBufferPointer) throws {
        var written: Int = 0
        while written < buffer.count, let start = buffer.baseAddress {
            written += try whenReady(for: POLLOUT, to: "write") {
                Glibc.write(descriptor, start + written, buffer.count - written)
            }
        }
    }

    /// Blocks until the reader of a pipe, a socket or a terminal has gone. False if that cannot be watched for.
    func waitUntilReaderIsGone() -> Bool {
        var request: pollfd = pollfd(fd: descriptor, events: 0, revents: 0)
        guard (try? systemCall("watch \(name)") { poll(&request, 1, -1) }) != nil else { return false }
        return request.revents & Int16(POLLERR | POLLHUP) != 0
    }

    private func whenReady(for event: Int32, to verb: String, _ call: () -> Int) throws -> Int {
        while true {
            do {
                return try systemCall("\(verb) \(name)", call)
            } catch let error as SystemError where error.kind == .call(errno: EAGAIN) {
                var request: pollfd = pollfd(fd: descriptor, events: Int16(event), revents: 0)
                try systemCall("wait for \(name)") { poll(&request, 1, -1) }
            } catch let error as SystemError where error.kind == .call(errno: EPIPE) {
                throw ReaderGone()
            }
        }
    }
}
