package import KeyberthSystem

extension BlockingQueue {
    /// Runs blocking work for at most `timeout`, and throws only public errors.
    package func perform<Value: Sendable>(
        within timeout: Duration, _ work: @escaping @Sendable (BlockingCall) throws -> Value
    ) async throws -> Value {
        do { return try await run(until: Deadline(after: timeout), work) } catch { throw StoreError.translate(error) }
    }
}

/// Runs file work that needs no order among its like, so that one slow call delays no other.
package func performFileWork<Value: Sendable>(
    on path: String, within timeout: Duration, _ work: @escaping @Sendable (BlockingCall) throws -> Value
) async throws -> Value {
    try await BlockingQueue(path).perform(within: timeout, work)
}
