#if Postgres
import Dispatch
import Keyberth
import KeyberthPluginKit
import Synchronization

/// Locks that outlive a connection and die with their holder. Nobody waits on the server: a lock is tried, and tried
/// again. A caller who gives up leaves its statement to finish.
final class LeasedLocks: NamedLocks {
    private final class Held: HeldLock {
        private let owner: LeasedLocks
        private let lease: Lease
        private let isReleased: Atomic<Bool> = Atomic(false)

        init(owner: LeasedLocks, lease: Lease) {
            self.owner = owner
            self.lease = lease
        }

        // This also frees a lock that was granted after its caller had left.
        deinit { _ = startRelease() }

        func release() async {
            guard let done = startRelease() else { return }
            let deadline: Deadline = Deadline(after: min(owner.timeout, .seconds(1)))
            // A task of its own waits even if this one is cancelled. With a slow server, the release goes on unawaited.
            await Task { try? await done.value(until: deadline, waitingFor: "PostgreSQL") }.value
        }

        private func startRelease() -> Promise<Void>? {
            guard !isReleased.exchange(true, ordering: .acquiringAndReleasing) else { return nil }
            let done: Promise<Void> = Promise()
            owner.keeper.queue.async { [keeper = owner.keeper, lease] in
                keeper.release(lease)
                done.settle(.success(()))
            }
            return done
        }
    }

    private let keeper: LeaseKeeper
    private let store: String
    private let timeout: Duration

    init(_ keeper: LeaseKeeper, store: String, timeout: Duration) {
        self.keeper = keeper
        self.store = store
        self.timeout = timeout
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        let key: Int64 = Lease.key("lock/\(name)", in: store)
        return try await Deadline(after: timeout).poll(pausing: .milliseconds(1) ... .milliseconds(40)) {
            try await tryLock(key)
        }
    }

    private func tryLock(_ key: Int64) async throws -> Held? {
        if keeper.held.contains(key) { return nil }
        let deadline: Deadline = Deadline(after: timeout)
        let promise: Promise<Held?> = Promise()
        keeper.queue.async {
            if deadline.hasPassed { return }
            promise.settle(
                Result { try StoreError.translating { try self.keeper.take(key).map { Held(owner: self, lease: $0) } } }
            )
        }
        return try await promise.value(until: deadline, waitingFor: "PostgreSQL")
    }
}
#endif
