import Dispatch
import Synchronization

/// Runs blocking work in order, on a thread outside the cooperative pool.
///
/// SIGPIPE is blocked meanwhile, so a write to a closed pipe or socket fails with `EPIPE`.
public final class BlockingQueue: Sendable {
    /// Work that either the queue or a caller who gives up takes, whichever is first, and then its value.
    ///
    /// Unless the call times out, the queue's thread holds neither by the time the caller resumes. So what the caller
    /// drops, such as a store or a draft, cleans up there and then, before its process can end.
    private final class Claim<Value: Sendable>: Sendable {
        typealias Work = @Sendable (BlockingCall) throws -> Value

        private let work: Mutex<Work?>
        private let value: Mutex<Value?> = Mutex(nil)

        init(_ work: @escaping Work) { self.work = Mutex(work) }

        func take() -> Work? { work.withLock { $0.take() } }

        /// Runs the work and keeps its value. Returns false if the caller has taken the work back.
        func run(_ call: BlockingCall) throws -> Bool {
            guard let work = take() else { return false }
            let made: Value = try withoutSIGPIPE { try work(call) }
            value.withLock { $0 = .some(made) }
            return true
        }

        /// There is none if the caller was cancelled before the work began.
        func takeValue() throws -> Value {
            guard let made = value.withLock({ $0.take() }) else { throw CancellationError() }
            return made
        }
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
        let promise: Promise<Void> = Promise()
        let claim: Claim<Value> = Claim(work)
        queue.async {
            do {
                // A value that comes after the deadline is dropped here, where its cleanup may block.
                if try claim.run(call), !promise.settle(.success(())) { _ = try claim.takeValue() }
            } catch {
                promise.settle(.failure(error))
            }
        }
        try await withTaskCancellationHandler {
            try await promise.wait(until: deadline) { [subject] in
                if claim.take() == nil { call.cancel() }
                return deadline.missed(waitingFor: subject)
            }
        } onCancel: {
            if claim.take() != nil { promise.settle(.success(())) } else { call.cancel() }
        }
        return try claim.takeValue()
    }
}
