import Dispatch
import Synchronization

/// Enforces many deadlines with one coarse timer, because a timer for each call would cost more than a read.
package final class Watchdog: Sendable {
    private struct State {
        var alarms: [ObjectIdentifier: (deadline: Deadline, ring: @Sendable () -> Void)] = [:]
        var isTicking: Bool = false
    }

    package static let shared: Watchdog = Watchdog()

    private let queue: DispatchQueue = DispatchQueue(label: "keyberth.watchdog")
    private let state: Mutex<State> = Mutex(State())

    package func watch(_ id: ObjectIdentifier, until deadline: Deadline, ring: @escaping @Sendable () -> Void) {
        let mustStart: Bool = state.withLock { state in
            state.alarms[id] = (deadline, ring)
            defer { state.isTicking = true }
            return !state.isTicking
        }
        if mustStart { scheduleTick() }
    }

    package func forget(_ id: ObjectIdentifier) {
        _ = state.withLock { $0.alarms.removeValue(forKey: id) }
    }

    private func scheduleTick() {
        queue.asyncAfter(deadline: .now() + .milliseconds(50)) { self.tick() }
    }

    private func tick() {
        let (due, goesOn): ([@Sendable () -> Void], Bool) = state.withLock { state in
            let due: [ObjectIdentifier] = state.alarms.filter { $0.value.deadline.hasPassed }.map(\.key)
            let rings: [@Sendable () -> Void] = due.compactMap { state.alarms.removeValue(forKey: $0)?.ring }
            state.isTicking = !state.alarms.isEmpty
            return (rings, state.isTicking)
        }
        for ring in due { ring() }
        if goesOn { scheduleTick() }
    }
}
