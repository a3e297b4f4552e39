import Synchronization

/// A result that one task awaits and that several parties race to give. The first one wins.
public final class Promise<Value: Sendable>: Sendable {
    private enum State {
        case empty
        case awaited(UnsafeContinuation<Value, any Error>)
        case settled(Result<Value, any Error>)
    }

    private let state: Mutex<State> = Mutex(.empty)

    /// Makes a promise with no result yet.
    public init() {}

    /// Gives the result, and says whether it was the first.
    @discardableResult
    public func settle(_ result: Result<Value, any Error>) -> Bool {
        let before: State = state.withLock { state in
            if case .settled = state { return state }
            return exchange(&state, with: .settled(result))
        }
        if case .awaited(let waiter) = before { waiter.resume(with: result) }
        if case .settled = before { return false }
        return true
    }

    /// Waits for the result, even if the task is cancelled. At the deadline it fails with what `expire` returns.
    package func wait(until deadline: Deadline, expire: @escaping @Sendable () -> any Error) async throws -> Value {
        Watchdog.shared.watch(ObjectIdentifier(self), until: deadline) { self.settle(.failure(expire())) }
        defer { Watchdog.shared.forget(ObjectIdentifier(self)) }
        return try await wait()
    }

    /// Waits for a result that is sure to come.
    package func wait() async throws -> Value {
        try await withUnsafeThrowingContinuation { waiter in
            let result: Result<Value, any Error>? = state.withLock { state in
                if case .settled(let result) = state { return result }
                state = .awaited(waiter)
                return nil
            }
            if let result { waiter.resume(with: result) }
        }
    }
}
