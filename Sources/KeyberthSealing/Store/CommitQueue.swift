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
        /// Only batches of one lot go together. A group that failed for the sake of one of them becomes two lots.
        var lot: ObjectIdentifier?

        var size: Int { changes.reduce(0) { $0 + ($1.row?.value.count ?? 0) } }
    }

    private struct State {
        var running: Int = 0
        var waiting: [Request] = []
        /// The batches in a shared commit, each with its caller's reason for giving up since, if any.
        var sent: [ObjectIdentifier: (any Error)?] = [:]
    }

    private static let mostChanges: Int = 256
    /// A large value goes alone, so that it takes no small change down with it on a full disk.
    private static let mostBytes: Int = 256 << 10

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
        let result: Result<RowChange.Outcome, any Error>
        do { result = .success(try await send(group.flatMap(\.changes), epoch: group[0].epoch)) } catch {
            result = .failure(error)
        }
        // In these cases nothing was changed, and nothing says whose batch is the cause.
        let isSplit: Bool =
            switch result {
            case .success(let outcome): outcome == .conflict && group.count > 1
            case .failure(let error): (error as? StoreError)?.code == .damaged && group.count > 1
            }
        let settled: [(Request, Result<RowChange.Outcome, any Error>)] = state.withLock { state in
            var (settled, again): ([(Request, Result<RowChange.Outcome, any Error>)], [Request]) = ([], [])
            for (index, var request) in group.enumerated() {
                let reason: (any Error)? = state.sent.removeValue(forKey: ObjectIdentifier(request.promise)) ?? nil
                request.lot = ObjectIdentifier(group[index < group.count / 2 ? 0 : group.count / 2].promise)
                if !isSplit {
                    settled.append((request, result))
                } else if let reason {
                    settled.append((request, .failure(reason)))
                } else {
                    again.append(request)
                }
            }
            state.waiting.insert(contentsOf: again, at: 0)
            return settled
        }
        for (request, result) in settled { request.promise.settle(result) }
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
            guard let first = state.waiting.first else {
                state.running -= 1
                return nil
            }
            var (group, ids, bytes): ([Request], Set<[UInt8]>, Int) = ([], [], 0)
            state.waiting.removeAll { request in
                guard ids.count < Self.mostChanges, group.isEmpty || bytes + request.size <= Self.mostBytes,
                    request.epoch == first.epoch, request.lot == first.lot,
                    !request.changes.contains(where: { ids.contains($0.id) })
                else { return false }
                group.append(request)
                ids.formUnion(request.changes.lazy.map(\.id))
                bytes += request.size
                return true
            }
            for request in group { state.sent.updateValue(nil, forKey: ObjectIdentifier(request.promise)) }
            return group
        }
    }

    private func withdraw(_ promise: Promise<RowChange.Outcome>, with error: any Error) {
        let request: Request? = state.withLock { state in
            if state.sent[ObjectIdentifier(promise)] != nil { state.sent[ObjectIdentifier(promise)] = .some(error) }
            return state.waiting.firstIndex { $0.promise === promise }.map { state.waiting.remove(at: $0) }
        }
        request?.promise.settle(.failure(error))
    }
}
#endif
