import KeyberthSystem
import Synchronization

/// Lets only so many refreshes run at once. The rest wait here, where waiting spends no token, and not at the server.
final class RefreshQueue: Sendable {
    /// One refresh's place among those that run.
    final class Slot: Sendable {
        private let queue: RefreshQueue

        fileprivate init(in queue: RefreshQueue) { self.queue = queue }

        deinit { release() }

        /// Notes that the server is taking too long.
        func markOverdue() { queue.update { $0.running[ObjectIdentifier(self)]? = true } }

        func release() { queue.update { $0.running[ObjectIdentifier(self)] = nil } }
    }

    private struct State {
        /// Whether each is overdue.
        var running: [ObjectIdentifier: Bool] = [:]
        var waiting: ArraySlice<(slot: ObjectIdentifier, promise: Promise<Void>)> = []
    }

    private let width: Int
    private let state: Mutex<State> = Mutex(State())

    init(width: Int) { self.width = max(1, width) }

    /// Waits for as long as the server keeps answering those ahead, up to the deadline.
    func enter(until deadline: Deadline) async throws -> Slot {
        let (slot, promise): (Slot, Promise<Void>) = (Slot(in: self), Promise())
        let id: ObjectIdentifier = ObjectIdentifier(slot)
        update { $0.waiting.append((id, promise)) }
        do {
            try await promise.value(until: deadline, waitingFor: "other accounts' refreshes")
            return slot
        } catch {
            update { $0.waiting.removeAll { $0.slot == id } }
            slot.release()
            throw error
        }
    }

    private func update(_ change: (inout State) -> Void) {
        state.withLock { state in
            change(&state)
            while state.running.count < width, let (slot, promise) = state.waiting.popFirst() {
                state.running[slot] = false
                promise.settle(.success(()))
            }
            guard !state.waiting.isEmpty, state.running.values.allSatisfy({ $0 }) else { return }
            let silence: StoreError = StoreError(
                .timedOut, "The token server is not answering other refreshes, so none was sent. Try again later.")
            for waiter in exchange(&state.waiting, with: []) { waiter.promise.settle(.failure(silence)) }
        }
    }
}
