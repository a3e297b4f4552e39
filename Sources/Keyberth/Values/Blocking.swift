public import KeyberthSystem

extension BlockingQueue {
    /// Runs `work`, and returns its result or throws after `timeout`, even if `work` is stuck.
    ///
    /// Work that has not begun when its caller is cancelled never runs. Work that has begun is told through its
    /// argument and is awaited. A `SystemError` comes out as a ``StoreError``.
    public func perform<Value: Sendable>(
        within timeout: Duration, _ work: @escaping @Sendable (BlockingCall) throws -> Value
    ) async throws -> Value {
        try await perform(until: Deadline(after: timeout), work)
    }

    /// The same, for a call that has used some of its time already.
    public func perform<Value: Sendable>(
        until deadline: Deadline, _ work: @escaping @Sendable (BlockingCall) throws -> Value
    ) async throws -> Value {
        do { return try await run(until: deadline, work) } catch { throw StoreError.translate(error) }
    }
}

/// Runs file work that needs no order among its like, so that one slow call delays no other.
package func performFileWork<Value: Sendable>(
    on path: String, within timeout: Duration, _ work: @escaping @Sendable (BlockingCall) throws -> Value
) async throws -> Value {
    try await BlockingQueue(path).perform(within: timeout, work)
}
