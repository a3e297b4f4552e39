import Glibc

/// Disk space that is held for a later write. It is in a file with no name, so it goes back when this value is freed
/// or the process dies.
package struct DiskReserve: Sendable {
    private let file: OpenFile

    /// Throws if the space is not there. Returns nil if the folder takes no such file for another reason.
    package init?(bytes: Int, in folder: String) throws {
        let action: String = "set aside \(describeSize(bytes)) in \(folder)"
        var limit: rlimit = rlimit()
        // Going over this limit would raise SIGXFSZ.
        if getrlimit(__rlimit_resource_t(RLIMIT_FSIZE.rawValue), &limit) == 0, limit.rlim_cur < bytes {
            throw SystemError(errno: EFBIG, action)
        }
        do {
            file = try Self.namelessFile(in: folder, for: action)
            var code: Int32 = EINTR
            while code == EINTR { code = posix_fallocate(file.descriptor, 0, bytes) }
            if code != 0 { throw SystemError(errno: code, action) }
        } catch let error as SystemError where ![.call(errno: ENOSPC), .call(errno: EDQUOT)].contains(error.kind) {
            return nil
        }
    }

    private static func namelessFile(in folder: String, for action: String) throws -> OpenFile {
        let nameless: Int32 = 0o20000000 | O_DIRECTORY  // O_TMPFILE, which Glibc does not export
        do {
            let descriptor: Int32 = try systemCall(action) { open(folder, nameless | O_WRONLY | O_CLOEXEC, 0o600) }
            return OpenFile(owning: descriptor, path: folder)
        } catch let error as SystemError where error.kind == .call(errno: EOPNOTSUPP) {
            // A draft that is not committed loses its name, and its descriptor stays good.
            return try AtomicFile("\(folder)/reserve", underLock: false).file
        }
    }
}
