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
        try await Deadline(after: timeout).poll(pausing: .microseconds(100) ... .milliseconds(5)) {
            guard names.withLock({ $0.insert(name).inserted }) else { return nil }
            return Held { _ = self.names.withLock { $0.remove(name) } }
        }
    }
}
