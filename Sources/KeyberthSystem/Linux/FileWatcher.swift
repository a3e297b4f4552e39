import Dispatch
import Synchronization

/// Signals changes to files. All of a process's watchers share one inotify instance, which is open while there are any.
final class FileWatcher: @unchecked Sendable {
    /// The lock also guards the watcher's own state.
    private static let shared: Mutex<FileWatcher?> = Mutex(nil)

    private let inotify: Inotify
    private let source: any DispatchSourceRead
    private var listeners: [String: [UInt64: ChangeSignals.Continuation]] = [:]

    private init(for path: String) throws {
        inotify = try Inotify(for: path)
        source = DispatchSource.makeReadSource(
            fileDescriptor: inotify.file.descriptor, queue: DispatchQueue(label: "keyberth.watcher"))
        source.setEventHandler { [weak self] in self?.signal() }
        source.setCancelHandler { [file = inotify.file] in withExtendedLifetime(file) {} }
        source.resume()
    }

    deinit { source.cancel() }

    static func signals(for path: String) throws -> ChangeSignals {
        let (stream, continuation): (ChangeSignals, ChangeSignals.Continuation) = ChangeSignals.makeStream(
            bufferingPolicy: .bufferingNewest(1))
        let id: UInt64 = .random(in: 0 ... .max)
        continuation.onTermination = { _ in remove(id, of: path) }
        try shared.withLock { shared in
            let watcher: FileWatcher = try shared ?? FileWatcher(for: path)
            if watcher.listeners[path] == nil {
                do { try watcher.inotify.watch(path) } catch {
                    watcher.inotify.unwatch(path)
                    throw error
                }
            }
            watcher.listeners[path, default: [:]][id] = continuation
            shared = watcher
        }
        return stream
    }

    private static func remove(_ id: UInt64, of path: String) {
        shared.withLock { shared in
            guard let watcher = shared, watcher.listeners[path]?.removeValue(forKey: id) != nil,
                watcher.listeners[path]?.isEmpty == true
            else { return }
            watcher.listeners[path] = nil
            watcher.inotify.unwatch(path)
            if watcher.listeners.isEmpty { shared = nil }
        }
    }

    private func signal() {
        let due: [(listeners: [ChangeSignals.Continuation], outcome: Result<Void, any Error>)] = Self.shared.withLock {
            _ in
            inotify.takeEvents().keys.compactMap { path in
                listeners[path].map { (Array($0.values), Result { try inotify.watch(path) }) }
            }
        }
        for (listeners, outcome) in due { for listener in listeners { listener.yield(with: outcome) } }
    }
}
