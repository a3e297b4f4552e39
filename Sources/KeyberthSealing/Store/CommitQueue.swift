#if Sodium
import Keyberth
import KeyberthSystem
import Synchronization

/// Lets concurrent callers share commits. One who finds the storage idle commits at once, and the batches that arrive
/// meanwhile go together in the next commit.
final class CommitQueue: Sendable {
    private struct Request {
        let changes: [RowChange]
        let epoch: Int64
        let promise: Promise<RowChange.Outcome> = Promise()
        let since: SuspendingClock.Instant = .now
    }

    private struct State {
        var running: Int = 0
        var waiting: [Request] = []
    }

    private static let mostChanges: Int = 256
    private static let mostBytes: Int = 4 << 20

    private let storage: any SealedStorage
    private let width: Int
    private let timeout: Duration
    private let state: Mutex<State> = Mutex(State())

    /// `width` is how many commits may be under way at once.
    init(_ storage: any SealedStorage, width: Int, timeout: Duration) {
        self.storage = storage
        self.width = width
        self.timeout = timeout
    }

    var waitingCount: Int { state.withLock { $0.waiting.count } }

    /// A batch that is still waiting when its caller gives up is never sent. One that was sent is awaited.
    func apply(_ changes: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        try Task.checkCancellation()
        let queued: Promise<RowChange.Outcome>? = state.withLock { state in
            if state.running < width {
                state.running += 1
                return nil
            }
            state.waiting.append(Request(changes: changes, epoch: epoch))
            return state.waiting.last?.promise
        }
        guard let queued else { return try await lead(changes, epoch: epoch) }
        let deadline: Deadline = Deadline(after: timeout)
        let late: @Sendable () -> any Error = { [name = storage.name] in
            StoreError.translate(deadline.missed(waitingFor: "other writes to \(name)"))
        }
        Watchdog.shared.watch(ObjectIdentifier(queued), until: deadline) { self.withdraw(queued, with: late()) }
        defer { Watchdog.shared.forget(ObjectIdentifier(queued)) }
        return try await withTaskCancellationHandler {
            try await queued.wait()
        } onCancel: {
            withdraw(queued, with: CancellationError())
        }
    }

    private func lead(_ changes: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        defer {
            if let first = takeGroup() {
                // A task of its own, so that no caller's cancellation fails the others.
                Task.detached { [self] in
                    var group: [Request]? = first
                    while let requests = group {
                        await commit(requests)
                        group = takeGroup()
                    }
                }
            }
        }
        return try await send(changes, epoch: epoch)
    }

    private func commit(_ group: [Request]) async {
        do {
            let outcome: RowChange.Outcome = try await send(group.flatMap(\.changes), epoch: group[0].epoch)
            guard outcome == .conflict, group.count > 1 else {
                for request in group { request.promise.settle(.success(outcome)) }
                return
            }
            // Nothing was changed, and nothing says whose the conflict is.
            await commit(Array(group[..<(group.count / 2)]))
            await commit(Array(group[(group.count / 2)...]))
        } catch {
            for request in group { request.promise.settle(.failure(error)) }
        }
    }

    private func send(_ changes: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        do {
            return try await storage.apply(changes, epoch: epoch)
        } catch let error as StoreError where error.code == .timedOut {
            // Those who have spent most of their time behind this would otherwise wait as long again.
            let stale: [Request] = state.withLock { $0.waiting.filter { .now - $0.since > timeout / 2 } }
            for request in stale { withdraw(request.promise, with: error) }
            throw error
        }
    }

    /// The oldest batch and those that can go with it, or else nil, which gives up the turn.
    private func takeGroup() -> [Request]? {
        state.withLock { state in
            guard let epoch = state.waiting.first?.epoch else {
                state.running -= 1
                return nil
            }
            var (group, ids, bytes): ([Request], Set<[UInt8]>, Int) = ([], [], 0)
            state.waiting.removeAll { request in
                guard ids.count < Self.mostChanges, bytes < Self.mostBytes, request.epoch == epoch,
                    !request.changes.contains(where: { ids.contains($0.id) })
                else { return false }
                group.append(request)
                for change in request.changes {
                    ids.insert(change.id)
                    bytes += change.row?.value.count ?? 0
                }
                return true
            }
            return group
        }
    }

    private func withdraw(_ promise: Promise<RowChange.Outcome>, with error: any Error) {
        let request: Request? = state.withLock { state in
            state.waiting.firstIndex { $0.promise === promise }.map { state.waiting.remove(at: $0) }
        }
        request?.promise.settle(.failure(error))
    }
}
#endif
