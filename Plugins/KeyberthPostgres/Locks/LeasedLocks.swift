#if Postgres
import Dispatch
import Keyberth
import KeyberthSystem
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
            // It goes on in the background if the server is slow.
            try? await startRelease()?.value(until: Deadline(after: min(owner.timeout, .seconds(1)))) {
                CancellationError()
            }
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

    func lock(_ name: String, waiting patience: Duration) async throws -> (any HeldLock)? {
        let key: Int64 = Lease.key("lock/\(name)", in: store)
        let deadline: Deadline = Deadline(after: patience.bounded)
        var pause: Backoff = Backoff(from: .milliseconds(1), to: .milliseconds(40))
        while true {
            try Task.checkCancellation()
            if let held = try await tryLock(key) { return held }
            if deadline.hasPassed { return nil }
            try await Task.sleep(for: min(pause.next(), deadline.remaining))
        }
    }

    private func tryLock(_ key: Int64) async throws -> Held? {
        if keeper.held.contains(key) { return nil }
        let deadline: Deadline = Deadline(after: timeout)
        let promise: Promise<Held?> = Promise()
        keeper.queue.async {
            if deadline.hasPassed { return }
            let result: Result<Lease?, any Error> = Result { try self.keeper.take(key) }
            promise.settle(result.map { $0.map { Held(owner: self, lease: $0) } }.mapError(StoreError.translate))
        }
        return try await withTaskCancellationHandler {
            try await promise.value(until: deadline) { StoreError.translate(deadline.missed(waitingFor: "PostgreSQL")) }
        } onCancel: {
            promise.settle(.failure(CancellationError()))
        }
    }
}
#endif
