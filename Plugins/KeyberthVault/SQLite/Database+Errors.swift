#if Vault
import CSQLite
import Glibc
import Keyberth
import KeyberthPluginKit

extension Database {
    static func notAVault(_ path: String) -> StoreError {
        StoreError(
            .damaged,
            "\(path) is not a Keyberth vault, and was left as it is. Restore a backup. "
                + "To start over, \(VaultFolder.startingOver(at: path))."
        )
    }

    static func error(_ status: Int32, from handle: OpaquePointer?, path: String) -> any Error {
        let lastCode: Int32 = errno
        let words: String = String(cString: sqlite3_errstr(status))
        switch status & 0xFF {
        case SQLITE_INTERRUPT: return CancellationError()
        case SQLITE_NOTADB: return notAVault(path)
        // The statements are fixed, so a plain error means that the schema is not the one they were written for.
        case SQLITE_CORRUPT, SQLITE_ERROR, SQLITE_CONSTRAINT, SQLITE_SCHEMA, SQLITE_TOOBIG, SQLITE_MISMATCH:
            return StoreError(.damaged, "The vault \(path) is damaged (\(words)). Restore a backup.")
        case SQLITE_BUSY, SQLITE_LOCKED, SQLITE_PROTOCOL:
            return StoreError(.timedOut, "Another program keeps the vault \(path) busy. Close it and try again.")
        case SQLITE_FULL: return SystemError(errno: ENOSPC, "write the vault \(path)")
        case SQLITE_READONLY:
            return obstacle(around: path) ?? SystemError(errno: EACCES, "write the vault \(path)")
        default:
            if let obstacle = obstacle(around: path) { return obstacle }
            // SQLite forgets the cause of a failed commit when it rolls back.
            let isCause: Bool = [EFBIG, EDQUOT, ENOSPC, EIO].contains(lastCode)
            let code: Int32 = isCause ? lastCode : sqlite3_system_errno(handle)
            return code == 0
                ? StoreError(.system, "Cannot use the vault \(path): \(words).")
                : SystemError(errno: code, "use the vault \(path)")
        }
    }

    /// SQLite does not say which of its three files it could not use.
    private static func obstacle(around path: String) -> SystemError? {
        for file in [path, path + "-wal", path + "-shm"] {
            guard let status = try? FileStatus.of(file) else { continue }
            let code: Int32 = status.isLink ? ELOOP : access(file, R_OK | W_OK) == 0 ? 0 : errno
            if code != 0 { return SystemError(errno: code, "use \(file)") }
        }
        return nil
    }
}
#endif
