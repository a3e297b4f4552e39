import Glibc
import Synchronization

/// Holds up the process's ordinary exit until it is ended, or for a limited time. A fatal signal is not held up.
package struct ExitDelay: Sendable {
    private struct State {
        var delays: [UInt64: Deadline] = [:]
        var isInstalled: Bool = false
        var isExiting: Bool = false
    }

    private static let state: Mutex<State> = Mutex(State())

    private let id: UInt64 = .random(in: 0 ... .max)

    /// Returns nil if the process is exiting already.
    package init?(atMost limit: Duration) {
        let (isTaken, wasInstalled): (Bool, Bool) = Self.state.withLock { [id] state in
            if !state.isExiting { state.delays[id] = Deadline(after: limit) }
            return (!state.isExiting, exchange(&state.isInstalled, with: true))
        }
        if !wasInstalled {
            // The work that is waited for may be the app's first use of it.
            OpenSSL.keepUsableAtExit(in: nil)
            Self.runFirst()
        }
        if !isTaken { return nil }
    }

    package func end() { Self.state.withLock { $0.delays[id] = nil } }

    /// Exit handlers run last to first. Call this after loading a library that tears itself down in one.
    package static func runFirst() {
        atexit {
            while ExitDelay.holdsUpExit() { usleep(5000) }
        }
    }

    private static func holdsUpExit() -> Bool {
        state.withLock { state in
            state.isExiting = true
            return state.delays.values.contains { !$0.hasPassed }
        }
    }
}
