#if SecretService
import Glibc
import Keyberth
import KeyberthPluginKit

/// The channel that the portal writes the secret to. Reading it never blocks.
final class SecretPipe {
    private static let sizes: ClosedRange<Int> = 16...511

    private let readingEnd: Int32
    private(set) var writingEnd: Int32

    /// It is a pair of sockets, because Glibc exports no call that makes a pipe closed on exec from the start.
    init() throws {
        var ends: [Int32] = [-1, -1]
        guard socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends) == 0 else {
            throw SystemError(errno: errno, "make a channel for the portal's secret")
        }
        (readingEnd, writingEnd) = (ends[0], ends[1])
    }

    deinit {
        closeWritingEnd()
        close(readingEnd)
    }

    func closeWritingEnd() {
        if writingEnd >= 0 { close(writingEnd) }
        writingEnd = -1
    }

    /// Call it after the portal has reported success. The secret is whole by then, though the channel may stay open.
    func read(until deadline: Deadline) async throws -> Secret {
        let size: Int? = try await deadline.poll(pausing: .milliseconds(1) ... .milliseconds(50)) {
            var size: Int = -1
            _ = Secret(unsafeUninitializedCount: Self.sizes.upperBound + 1, isKey: true) {
                size = recv(readingEnd, $0.baseAddress, $0.count, Int32(MSG_PEEK | MSG_DONTWAIT))
            }
            return size < 0 ? nil : size
        }
        guard let size else { throw deadline.missed(waitingFor: "the portal to send the app's secret") }
        guard Self.sizes.contains(size) else {
            throw StoreError(
                .keyUnavailable,
                "The portal gave a secret of \(size) bytes, which cannot be one. Check the desktop's keyring.")
        }
        return try Secret(unsafeUninitializedCount: size, isKey: true) {
            guard recv(readingEnd, $0.baseAddress, size, Int32(MSG_DONTWAIT)) == size else {
                throw SystemError(errno: errno, "read the portal's secret")
            }
        }
    }
}
#endif
