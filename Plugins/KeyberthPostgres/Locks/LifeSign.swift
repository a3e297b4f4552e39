#if Postgres
import Dispatch
import Glibc
import KeyberthPluginKit

/// Shows the other processes of this machine that its owner still exists, even while it is stopped or cut off.
///
/// It is a thread that sleeps until this value is freed. Unlike a process, that also ends at an `exec`, and when the
/// owner has nothing left to vouch for.
final class LifeSign: Sendable {
    private final class Sleeper: @unchecked Sendable {
        let started: DispatchSemaphore = DispatchSemaphore(value: 0)
        let end: DispatchSemaphore = DispatchSemaphore(value: 0)
        /// Written before `started` is signalled.
        var thread: ThreadStatus?
    }

    private struct ThreadStatus {
        let id: Int32
        /// Tells it from a later thread with the same number.
        let start: String

        init?(at path: String) {
            let text: String = LifeSign.read(path)
            // The name, in parentheses, may hold anything.
            guard let id = Int32(text.prefix { $0 != " " }),
                let fields = text.utf8.split(separator: UInt8(ascii: ")")).last?.split(separator: 0x20),
                fields.count > 19
            else { return nil }
            self.id = id
            start = String(decoding: fields[19], as: UTF8.self)
        }
    }

    /// Equal for processes to which a thread's number and start mean the same. Nil where /proc cannot tell.
    private static let scope: String? = {
        let boot: String = read("/proc/sys/kernel/random/boot_id")
        let spaces: [UInt64] = ["pid", "time"].map { name in
            var status: stat = stat()
            return stat("/proc/self/ns/\(name)", &status) == 0 ? UInt64(status.st_ino) : 0
        }
        guard !boot.isEmpty, spaces[0] != 0, ThreadStatus(at: "/proc/self/stat")?.id == getpid() else { return nil }
        return String(stableHash("\(boot) \(spaces)"), radix: 16)
    }()

    /// What ``isAlive(_:)`` takes. It is empty where no sign can be given.
    let text: String
    private let sleeper: Sleeper = Sleeper()

    init() {
        guard let scope = Self.scope, Self.start(sleeper), let thread = sleeper.thread else {
            text = ""
            return
        }
        text = "\(scope) \(thread.id) \(thread.start)"
    }

    deinit { sleeper.end.signal() }

    /// Nil if the sign is from another machine, boot or container, or if /proc hides it.
    static func isAlive(_ text: String) -> Bool? {
        let parts: [String] = text.split(separator: " ").map(String.init)
        guard parts.count == 3, parts[0] == scope, let id = Int32(parts[1]), id > 0 else { return nil }
        if let thread = ThreadStatus(at: "/proc/\(id)/task/\(id)/stat") {
            return thread.start == parts[2]
        }
        return kill(id, 0) == -1 && errno == ESRCH ? false : nil
    }

    private static func start(_ sleeper: Sleeper) -> Bool {
        var thread: pthread_t = pthread_t()
        let reference: Unmanaged<Sleeper> = .passRetained(sleeper)
        let status: Int32 = pthread_create(
            &thread, nil,
            { pointer in
                guard let sleeper = pointer.map({ Unmanaged<Sleeper>.fromOpaque($0).takeRetainedValue() }) else {
                    return nil
                }
                sleeper.thread = ThreadStatus(at: "/proc/thread-self/stat")
                sleeper.started.signal()
                sleeper.end.wait()
                return nil
            }, reference.toOpaque())
        guard status == 0 else {
            reference.release()
            return false
        }
        pthread_detach(thread)
        sleeper.started.wait()
        return true
    }

    private static func read(_ path: String) -> String {
        String(decoding: (try? OpenFile.reading(path)?.read(upTo: 1024)) ?? [], as: UTF8.self)
    }
}
#endif
