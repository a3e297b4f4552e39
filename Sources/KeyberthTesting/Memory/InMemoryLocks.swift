import Keyberth
import KeyberthSystem
import Synchronization

/// Named locks among the tasks of one process.
final class InMemoryLocks: NamedLocks {
    private final class Held: HeldLock {
        private let unlock: Mutex<(@Sendable () -> Void)?>

        init(_ unlock: @escaping @Sendable () -> Void) { self.unlock = Mutex(unlock) }

        deinit { release() }

        func release() { unlock.withLock { $0.take() }?() }
    }

    private let names: Mutex<Set<String>> = Mutex([])

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        let deadline: Deadline = Deadline(after: timeout)
        var pause: Backoff = Backoff(from: .microseconds(100), to: .milliseconds(5))
        while true {
            try Task.checkCancellation()
            if names.withLock({ $0.insert(name).inserted }) {
                return Held { _ = self.names.withLock { $0.remove(name) } }
            }
            if deadline.hasPassed { return nil }
            try await Task.sleep(for: pause.next())
        }
    }
}
