import Glibc
import Synchronization

/// Owns one file descriptor and closes it when freed.
public final class OpenFile: Sendable {
    package let descriptor: Int32
    /// The path by which it was opened.
    public let path: String
    /// Known once the file was examined.
    private let identity: Mutex<FileStatus.Identity?> = Mutex(nil)

    /// Takes over a descriptor. `path` names it in errors.
    public init(owning descriptor: Int32, path: String) {
        self.descriptor = descriptor
        self.path = path
    }

    deinit { close(descriptor) }

    /// Opens a regular file for reading, or returns nil if there is none.
    public static func reading(_ path: String, followingLinks: Bool = false) throws -> OpenFile? {
        do {
            return try regular(path, flags: O_RDONLY | (followingLinks ? 0 : O_NOFOLLOW))
        } catch let error as SystemError where error.isNotFound {
            try Folder.checkLinks(to: Folder.parent(of: path))
            return nil
        }
    }

    /// Opens a regular file for reading and writing. Makes it, and its folders, private if they are missing.
    public static func updating(_ path: String) throws -> OpenFile {
        do {
            return try regular(path, flags: O_RDWR | O_CREAT | O_NOFOLLOW)
        } catch let error as SystemError where error.isNotFound {
            try Folder.make(Folder.parent(of: path))
            return try regular(path, flags: O_RDWR | O_CREAT | O_NOFOLLOW)
        }
    }

    /// As ``updating(_:)``, but it makes no folder: one that is missing may be on its way back from a backup.
    public static func updatingInFolder(_ path: String) throws -> OpenFile {
        try regular(path, flags: O_RDWR | O_CREAT | O_NOFOLLOW)
    }

    /// Makes a private file that did not exist.
    package static func creating(_ path: String) throws -> OpenFile {
        try regular(path, flags: O_WRONLY | O_CREAT | O_EXCL)
    }

    /// Opens anything readable that a user names, pipes included.
    package static func stream(_ path: String) throws -> OpenFile {
        OpenFile(owning: try systemCall("open \(path)") { open(path, O_RDONLY | O_CLOEXEC) }, path: path)
    }

    /// A second descriptor for standard input (0), output (1) or error (2).
    package static func standard(_ number: Int32) throws -> OpenFile {
        let name: String = ["standard input", "standard output", "standard error"][Int(number)]
        return OpenFile(owning: try systemCall("use \(name)") { fcntl(number, F_DUPFD_CLOEXEC, 3) }, path: name)
    }

    private static func regular(_ path: String, flags: Int32) throws -> OpenFile {
        // Without O_NONBLOCK, a pipe in the file's place would hang the call.
        let descriptor: Int32 = try systemCall("open \(path)") { open(path, flags | O_CLOEXEC | O_NONBLOCK, 0o600) }
        let file: OpenFile = OpenFile(owning: descriptor, path: path)
        guard try file.status().isRegular else {
            throw SystemError(.call(errno: EINVAL), "Cannot open \(path): it is not a regular file. Move it away.")
        }
        if flags & O_CREAT != 0 { FileOwnership.handOver(file) }
        return file
    }

    /// What `fstat` says of it now.
    public func status() throws -> FileStatus {
        var raw: stat = stat()
        try systemCall("examine \(path)") { fstat(descriptor, &raw) }
        let status: FileStatus = FileStatus(raw)
        identity.withLock { $0 = status.identity }
        return status
    }

    /// Whether ``path`` still names this file.
    public func isAtPath() throws -> Bool {
        let own: FileStatus.Identity = try identity.withLock { $0 } ?? status().identity
        return try FileStatus.of(path)?.identity == own
    }

    /// Throws unless ``path`` still names this file.
    public func checkAtPath() throws {
        guard try !isAtPath() else { return }
        throw SystemError(
            .call(errno: ESTALE),
            "\(path) was moved or replaced while it was in use, so the change may not have been applied. Try again.")
    }

    /// Reads `count` bytes, or fewer at the end of the file.
    public func read(upTo count: Int) throws -> [UInt8] {
        try [UInt8](unsafeUninitializedCapacity: count) { buffer, filled in
            while filled < count, let start = buffer.baseAddress {
                let received: Int = try systemCall("read \(path)") {
                    Glibc.read(descriptor, start + filled, count - filled)
                }
                if received == 0 { break }
                filled += received
            }
        }
    }

    /// Reads the rest, but refuses more than `limit` bytes without reading them all.
    public func readAll(limit: Int, of subject: String) throws -> [UInt8] {
        let status: FileStatus = try status()
        if status.size <= limit {
            let expected: Int = status.isRegular && status.size > 0 ? status.size : limit
            var bytes: [UInt8] = try read(upTo: expected + 1)
            if bytes.count > expected, bytes.count <= limit { bytes += try read(upTo: limit + 1 - bytes.count) }
            if bytes.count <= limit { return bytes }
        }
        throw SystemError(.tooLarge, "The \(subject) in \(path) is over the limit of \(describeSize(limit)).")
    }

    /// Writes all of `bytes`.
    public func write(_ bytes: [UInt8]) throws {
        try bytes.withUnsafeBytes { try write(buffer: $0) }
    }

    package func write(buffer: UnsafeRawBufferPointer) throws {
        var written: Int = 0
        while written < buffer.count, let start = buffer.baseAddress {
            written += try systemCall("write \(path)") {
                Glibc.write(descriptor, start + written, buffer.count - written)
            }
        }
    }

    package func synchronize() throws {
        try systemCall("write \(path) to disk") { fsync(descriptor) }
    }

    /// Sets the permissions and, if one is given, the group.
    public func setAccess(mode: UInt32, group: UInt32? = nil) throws {
        if let group { try systemCall("change the group of \(path)") { fchown(descriptor, uid_t.max, group) } }
        try systemCall("change the mode of \(path)") { fchmod(descriptor, mode) }
    }
}

/// A byte count as a limit is usually spoken: "1 MiB", "64 KiB" or "255 bytes".
package func describeSize(_ bytes: Int) -> String {
    if bytes.isMultiple(of: 1 << 20) { return "\(bytes >> 20) MiB" }
    return bytes.isMultiple(of: 1 << 10) ? "\(bytes >> 10) KiB" : "\(bytes) bytes"
}
