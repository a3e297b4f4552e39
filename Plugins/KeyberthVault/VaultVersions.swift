#if Vault
import KeyberthPluginKit
import Synchronization

/// A reader's view of the change counters. Each version comes from the file that the path names at that moment, which
/// is the one that any writer has used.
final class VaultVersions: Sendable {
    private struct State {
        /// The folder's activity at the last look. What was read since then holds for as long as that stays the same.
        var mark: UInt64?
        var looks: Int = 0
        var counters: OpenFile?
        var header: UInt64?
        /// A few accounts' counters, each in the place that its index picks.
        var buckets: [(look: Int, index: Int, counter: UInt64)] = Array(repeating: (0, 0, 0), count: 64)
        /// Keeps the versions of one counters' file apart from those of another.
        var countersSalt: UInt64 = 0
        var databaseSalt: (value: UInt64, expiry: Deadline)?
    }

    private let counters: FollowedFile
    private let database: String
    private let activity: FolderActivity
    private let state: Mutex<State> = Mutex(State())

    init(_ folder: VaultFolder) {
        counters = FollowedFile(folder.counters)
        database = folder.database
        activity = FolderActivity(folder.path)
    }

    /// Nil if there are no counters or no vault, and during a change.
    func version(ofAccount hash: [UInt8]?) -> UInt64? {
        let mark: UInt64? = activity.mark()
        return state.withLock { state in
            if mark == nil || mark != state.mark { look(&state, at: mark) }
            guard let file = state.counters, let header = state.header else { return nil }
            guard let index = hash.map(ChangeCounters.bucket) else { return header }
            let slot: Int = index % state.buckets.count
            if state.buckets[slot].index != index || state.buckets[slot].look != state.looks {
                guard let counter = ChangeCounters.settled(index, in: file) else { return nil }
                state.buckets[slot] = (state.looks, index, counter)
            }
            return header ^ state.buckets[slot].counter
        }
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

    private func look(_ state: inout State, at mark: UInt64?) {
        state.looks += 1
        state.header = nil
        state.mark = nil
        guard let file = try? counters.current() else { return }
        if file !== state.counters { (state.counters, state.countersSalt) = (file, .random(in: 0 ... .max)) }
        if state.databaseSalt?.expiry.hasPassed != false {
            state.databaseSalt = databaseSalt().map { ($0, Deadline(after: .milliseconds(50))) }
        }
        guard let salt = state.databaseSalt?.value, let whole = ChangeCounters.settled(ChangeCounters.whole, in: file)
        else { return }
        (state.header, state.mark) = (whole ^ salt ^ state.countersSalt, mark)
    }

    /// Covers a database that is put back without its counters. Every write moves those, so a late look misses none.
    private func databaseSalt() -> UInt64? {
        guard let status = try? FileStatus.of(database) else { return nil }
        var hasher: Hasher = Hasher()
        hasher.combine(status.identity)
        hasher.combine(status.changedAt)
        hasher.combine(try? FileStatus.of("\(database)-wal")?.identity)
        return UInt64(truncatingIfNeeded: hasher.finalize())
    }
}
#endif
