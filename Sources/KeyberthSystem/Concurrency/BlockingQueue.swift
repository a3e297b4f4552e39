import Dispatch
import Synchronization

/// Runs blocking work in order, on a thread outside the cooperative pool.
public final class BlockingQueue: Sendable {
    /// Work that either the queue or a caller who gives up takes, whichever is first.
    private final class Claim<Value>: Sendable {
        typealias Work = @Sendable (BlockingCall) throws -> Value

        private let work: Mutex<Work?>

        init(_ work: @escaping Work) { self.work = Mutex(work) }

        func take() -> Work? { work.withLock { $0.take() } }
    }

    private let queue: DispatchQueue = DispatchQueue(label: "keyberth.blocking")
    private let subject: String

    /// `subject` completes "Timed out waiting for …".
    public init(_ subject: String) { self.subject = subject }

    /// Runs `work` and returns its result, or throws at the deadline even if `work` is stuck.
    ///
    /// Work that has not begun when its caller is cancelled or times out never runs. Work that has begun is told
    /// through its ``BlockingCall`` and is awaited, so a write that was cancelled too late still reports success.
    package func run<Value: Sendable>(
        until deadline: Deadline, _ work: @escaping @Sendable (BlockingCall) throws -> Value
    ) async throws -> Value {
        try Task.checkCancellation()
        let call: BlockingCall = BlockingCall(deadline: deadline)
        let promise: Promise<Value> = Promise()
        let claim: Claim<Value> = Claim(work)
        queue.async {
            // The work is freed before its caller resumes, so that a store can close before its process exits.
            let result: Result<Value, any Error>? = claim.take().map { work in Result { try work(call) } }
            if let result { promise.settle(result) }
        }
        return try await withTaskCancellationHandler {
            try await promise.wait(until: deadline) { [subject] in
                if claim.take() == nil { call.cancel() }
                return deadline.missed(waitingFor: subject)
            }
        } onCancel: {
            if claim.take() != nil { promise.settle(.failure(CancellationError())) } else { call.cancel() }
        }
    }
}
