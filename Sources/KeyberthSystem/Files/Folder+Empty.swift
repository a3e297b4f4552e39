import Glibc

extension Folder {
    /// Removes a folder only if it holds nothing, and says whether it is gone. A mount point stays.
    package static func removeIfEmpty(_ path: String) throws -> Bool {
        if rmdir(path) == 0 { return true }
        let code: Int32 = errno
        if [ENOTEMPTY, EEXIST, EBUSY, ENOTDIR].contains(code) { return false }
        guard code == ENOENT else { throw SystemError(errno: code, "remove \(path)") }
        return true
    }
}
