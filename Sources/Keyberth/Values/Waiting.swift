import KeyberthSystem

/// Waits for a task, but no longer than the deadline or the caller's cancellation. The task itself goes on.
func wait<Value: Sendable>(for task: Task<Value, any Error>, until deadline: Deadline, named subject: String)
    async throws -> Value
{
    let promise: Promise<Value> = Promise()
    Task { promise.settle(await task.result) }
    return try await promise.value(until: deadline, waitingFor: subject)
}

extension Promise {
    /// Waits for the result, the deadline or the caller's cancellation. `subject` completes "Timed out waiting for …".
    func value(until deadline: Deadline, waitingFor subject: String) async throws -> Value {
        try await withTaskCancellationHandler {
            try await value(until: deadline) { StoreError.translate(deadline.missed(waitingFor: subject)) }
        } onCancel: {
            settle(.failure(CancellationError()))
        }
    }
}
