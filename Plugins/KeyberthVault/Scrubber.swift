#if Vault
import Glibc
import Synchronization

/// Has removed bytes wiped from a vault's files soon after, and before the process exits. Removals that come close
/// together share one wipe, which costs as much as several commits.
final class Scrubber: Sendable {
    private static let delay: Duration = .milliseconds(400)
    private static let due: Mutex<[ObjectIdentifier: @Sendable () -> Void]> = Mutex([:])
    private static let exitHandler: Int32 = atexit {
        for scrub in Scrubber.due.withLock({ Array($0.values) }) { scrub() }
    }

    private let isScheduled: Atomic<Bool> = Atomic(false)

    deinit { Self.due.withLock { $0[ObjectIdentifier(self)] = nil } }

    var isDue: Bool { Self.due.withLock { $0[ObjectIdentifier(self)] != nil } }

    /// Runs `later` after a moment, and again while it returns false. Until then an exit runs `atExit`.
    func schedule(later: @escaping @Sendable () async -> Bool, atExit: @escaping @Sendable () -> Void) {
        guard !isScheduled.exchange(true, ordering: .acquiringAndReleasing) else { return }
        _ = Self.exitHandler
        Self.due.withLock { $0[ObjectIdentifier(self)] = atExit }
        Task.detached { [weak self] in
            for _ in 0..<4 {
                try? await Task.sleep(for: Self.delay)
                if await later() { return }
            }
            // A reader that holds the old pages for longer leaves it to the next write.
            self?.isScheduled.store(false, ordering: .releasing)
        }
    }

    /// Call it under the write lock, once nothing is left to wipe.
    func finish() {
        Self.due.withLock { $0[ObjectIdentifier(self)] = nil }
        isScheduled.store(false, ordering: .releasing)
    }
}
#endif
