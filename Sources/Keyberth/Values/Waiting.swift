public import KeyberthSystem

extension Promise {
    /// Waits for the result, the deadline or the caller's cancellation. `subject` completes "Timed out waiting for …".
    /// Only one task may wait.
    public func value(until deadline: Deadline, waitingFor subject: String) async throws -> Value {
        try await withTaskCancellationHandler {
            try await wait(until: deadline) { StoreError.translate(deadline.missed(waitingFor: subject)) }
        } onCancel: {
            settle(.failure(CancellationError()))
        }
    }
}
