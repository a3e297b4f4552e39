#if Vault
import Keyberth
import KeyberthSealing
import KeyberthSystem
import Synchronization

/// A reader's view of the change counters. Each stamp comes from the file that the path names at that moment, which is
/// the one that any writer has used.
final class ChangeStamps: Sendable {
    /// The counters, and what keeps their stamps apart from those of other files.
    struct Source {
        fileprivate let file: OpenFile
        fileprivate let salt: UInt64

        func stamp(forAccount hash: [UInt8]) -> ChangeStamp? {
            ChangeCounters.stamp(forAccount: hash, in: file, salt: salt)
        }

        /// The account's part of its stamp.
        func counter(forAccount hash: [UInt8]) -> UInt64? { try? file.word(ChangeCounters.bucket(hash)) }
    }

    private let counters: FollowedFile
    private let database: String
    private let lastLook: Mutex<(salt: UInt64, at: CoarseInstant)?> = Mutex(nil)

    init(_ folder: VaultFolder) {
        counters = FollowedFile(folder.counters)
        database = folder.database
    }

    /// Nil if there are no counters or no vault.
    func source() -> Source? {
        guard let opened = try? counters.current(), let salt = databaseSalt() else { return nil }
        return Source(file: opened.file, salt: opened.salt ^ salt)
    }

    /// Yields when the database or its log has changed. A restore can end with those, after every watched file.
    func signals() -> Signals {
        let paths: [String] = [database, "\(database)-wal"]
        let look: @Sendable () -> [FileStatus?] = { paths.map { try? FileStatus.of($0) } }
        let last: Mutex<[FileStatus?]> = Mutex(look())
        return Signals {
            while true {
                try await Task.sleep(for: .milliseconds(500))
                let now: [FileStatus?] = look()
                let hasChanged: Bool = last.withLock { last in
                    defer { last = now }
                    return last != now
                }
                if hasChanged { return () }
            }
        }
    }

    /// Covers a database that is put back without its counters. Every write moves those, so a late look misses none.
    private func databaseSalt() -> UInt64? {
        if let last = lastLook.withLock({ $0 }), !last.at.isOlder(thanMilliseconds: 50) { return last.salt }
        guard let status = try? FileStatus.of(database) else { return nil }
        var hasher: Hasher = Hasher()
        hasher.combine(status.identity)
        hasher.combine(status.changedAt)
        hasher.combine(try? FileStatus.of("\(database)-wal")?.identity)
        let salt: UInt64 = UInt64(truncatingIfNeeded: hasher.finalize())
        lastLook.withLock { $0 = (salt, .now) }
        return salt
    }
}
#endif
