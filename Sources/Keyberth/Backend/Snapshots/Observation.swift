package import KeyberthSystem

/// A stream of what `read` gives: at once, and after each signal if it differs. It listens before it first reads.
package func observe<Value: Sendable & Equatable>(
    signals: @escaping @Sendable () async throws -> [ChangeSignals], read: @escaping @Sendable () async throws -> Value
) -> AsyncThrowingStream<Value, any Error> {
    AsyncThrowingStream(bufferingPolicy: .bufferingNewest(1)) { continuation in
        let task: Task<Void, Never> = Task {
            do {
                let merged: ChangeSignals = ChangeSignals.merging(try await signals())
                var last: Value = try await read()
                continuation.yield(last)
                for try await _ in merged {
                    let value: Value = try await read()
                    if value != last { continuation.yield(value) }
                    last = value
                }
                continuation.finish()
            } catch {
                continuation.finish(throwing: StoreError.translate(error))
            }
        }
        continuation.onTermination = { _ in task.cancel() }
    }
}

/// Signals at a steady pace, for a state whose owner does not announce every change.
package func ticks(every interval: Duration) -> ChangeSignals {
    ChangeSignals { try await Task.sleep(for: interval) }
}
