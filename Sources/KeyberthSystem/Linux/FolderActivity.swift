import Synchronization

/// Tells in one system call that nothing in a folder has been written, renamed or replaced, where looking at its files
/// would take several. The kernel queues an event before the call that causes it returns.
///
/// It does not see writes through a mapping. A new mount, or a write through a link elsewhere, is seen within 50 ms.
public final class FolderActivity: Sendable {
    /// Used under the shared lock.
    private final class Entry: @unchecked Sendable {
        var users: Int = 0
        var changes: UInt64 = 0
        var isWatched: Bool = false
        var callsUntilWatched: Int = FolderActivity.callsBeforeWatching
    }

    private struct Shared: ~Copyable {
        var inotify: Inotify?
        var entries: [String: Entry] = [:]
        var ticks: UInt64 = 0
        var nextTick: Deadline = Deadline(after: .zero)
    }

    /// An instance takes milliseconds to close, which a short-lived process should not pay.
    private static let callsBeforeWatching: Int = 200
    private static let shared: Mutex<Shared> = Mutex(Shared())

    private let folder: String
    private let path: String
    private let entry: Entry

    /// The folder need not exist.
    public init(_ folder: String) {
        let path: String = "\(folder)/\(Inotify.anyName)"
        (self.folder, self.path) = (folder, path)
        entry = Self.shared.withLock { shared in
            let entry: Entry = shared.entries[path] ?? Entry()
            entry.users += 1
            shared.entries[path] = entry
            return entry
        }
    }

    deinit {
        Self.shared.withLock { shared in
            entry.users -= 1
            guard entry.users == 0 else { return }
            shared.entries[path] = nil
            shared.inotify?.unwatch(path)
        }
    }

    /// A number that is the same as at an earlier call only if nothing has happened since. It never waits.
    /// It is nil for the first calls, if the system has no watch to spare, and unless the folder is on a local disk.
    public func mark() -> UInt64? {
        Self.shared.withLock { shared in
            if !entry.isWatched { startWatchingIfDue(&shared) }
            guard entry.isWatched, let inotify = shared.inotify else { return nil }
            if inotify.hasEvents {
                for (path, mayHaveMoved) in inotify.takeEvents() {
                    shared.entries[path]?.changes += 1
                    if mayHaveMoved { shared.entries[path]?.isWatched = Self.watch(path, with: inotify) }
                }
            }
            if shared.nextTick.hasPassed {
                shared.ticks += 1
                shared.nextTick = Deadline(after: .milliseconds(50))
            }
            return entry.isWatched ? entry.changes &+ shared.ticks : nil
        }
    }

    private func startWatchingIfDue(_ shared: inout Shared) {
        entry.callsUntilWatched -= 1
        guard entry.callsUntilWatched <= 0 else { return }
        entry.callsUntilWatched = Self.callsBeforeWatching
        guard let inotify = shared.inotify ?? (try? Inotify(for: folder)) else { return }
        shared.inotify = inotify
        entry.changes += 1
        entry.isWatched = Self.watch(path, with: inotify)
    }

    private static func watch(_ path: String, with inotify: Inotify) -> Bool {
        if (try? inotify.watch(path)) != nil, FileSystemKind.reportsEveryChange(in: Folder.parent(of: path)) {
            return true
        }
        inotify.unwatch(path)
        return false
    }
}
