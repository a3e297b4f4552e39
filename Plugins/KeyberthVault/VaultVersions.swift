#if Vault
import KeyberthPluginKit
import Synchronization

/// A reader's view of the change counters. Each version comes from the file that the path names at that moment, which
/// is the one that any writer has used.
final class VaultVersions: Sendable {
    private struct Look {
        let counters: OpenFile
        /// Keeps the versions of one counters' file apart from those of another.
        let countersSalt: UInt64
        let databaseSalt: UInt64
        let expiry: Deadline = Deadline(after: .milliseconds(50))
    }

    private let counters: FollowedFile
    private let database: String
    private let lastLook: Mutex<Look?> = Mutex(nil)

    init(_ folder: VaultFolder) {
        counters = FollowedFile(folder.counters)
        database = folder.database
    }

    /// Nil if there are no counters or no vault, and during a change.
    func version(ofAccount hash: [UInt8]?) -> UInt64? {
        guard let file = try? counters.current(), let look = look(at: file) else { return nil }
        return ChangeCounters.version(ofAccount: hash, in: file).map { $0 ^ look.countersSalt ^ look.databaseSalt }
    }

    /// Yields when the database or its log has changed. A restore can end with those, after every watched file.
    func signals() -> ChangeSignals {
        let paths: [String] = [database, "\(database)-wal"]
        let look: @Sendable () -> [FileStatus?] = { paths.map { try? FileStatus.of($0) } }
        let last: Mutex<[FileStatus?]> = Mutex(look())
        return ChangeSignals {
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
    private func look(at counters: OpenFile) -> Look? {
        let last: Look? = lastLook.withLock { $0?.counters === counters ? $0 : nil }
        if let last, !last.expiry.hasPassed { return last }
        guard let status = try? FileStatus.of(database) else { return nil }
        var hasher: Hasher = Hasher()
        hasher.combine(status.identity)
        hasher.combine(status.changedAt)
        hasher.combine(try? FileStatus.of("\(database)-wal")?.identity)
        let look: Look = Look(
            counters: counters, countersSalt: last?.countersSalt ?? .random(in: 0 ... .max),
            databaseSalt: UInt64(truncatingIfNeeded: hasher.finalize()))
        lastLook.withLock { $0 = look }
        return look
    }
}
#endif
