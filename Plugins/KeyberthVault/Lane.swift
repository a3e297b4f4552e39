#if Vault
import KeyberthPluginKit
import Synchronization

/// A connection to the vault, with a thread to use it on. One caller has it at a time.
final class Lane: Sendable {
    final class State: @unchecked Sendable {
        var open: Connection?
        var counters: ChangeCounters?
        /// Whether its files were changed from outside, and may still be changing.
        var isDisturbed: Bool = false

        func close() {
            guard let connection = open.take() else { return }
            isDisturbed = connection.database.index.failure == nil
        }
    }

    private let queue: BlockingQueue
    private let state: Mutex<State> = Mutex(State())

    init(_ path: String) { queue = BlockingQueue("the vault \(path)") }

    /// Runs `work` on the lane's thread.
    func perform<Value: Sendable>(
        within timeout: Duration, _ work: @escaping @Sendable (State, BlockingCall) throws -> Value
    ) async throws -> Value {
        try await queue.perform(within: timeout) { [self] call in try state.withLock { try work($0, call) } }
    }

    /// Runs `work` on the caller's thread, unless the lane is in use.
    func ifIdle<Value: Sendable>(_ work: (State) -> Value?) -> Value? { state.withLockIfAvailable { work($0) } ?? nil }
}
#endif
