#if Postgres
import Glibc
import KeyberthPluginKit
import Synchronization

/// Keeps threads out of libpq's calls that connect or hang up while the process exits.
///
/// By default libpq asks Kerberos for credentials over TCP, even where nobody uses it. Its libraries destroy their locks
/// after the last exit handler, and then abort in any thread that is inside them.
enum ConnectGate {
    private struct State {
        var callsInside: Int = 0
        var closedUntil: Deadline?
    }

    /// An exit that lasts longer is being held up by a handler, which may need a connection.
    private static let exitTime: Duration = .seconds(2)
    private static let state: Mutex<State> = Mutex(State())

    /// Call it once, when libpq is loaded.
    static func closeAtExit() { atexit { ConnectGate.close() } }

    /// `call` must not wait for the network.
    static func pass<Value>(_ call: () -> Value) -> Value {
        while !enter() { usleep(5000) }
        defer { state.withLock { $0.callsInside -= 1 } }
        return call()
    }

    private static func enter() -> Bool {
        state.withLock { state in
            if state.closedUntil?.hasPassed == false { return false }
            state.callsInside += 1
            return true
        }
    }

    private static func close() {
        let limit: Deadline = Deadline(after: exitTime)
        while true {
            let isEmpty: Bool = state.withLock { state in
                state.closedUntil = Deadline(after: exitTime)
                return state.callsInside == 0
            }
            if isEmpty || limit.hasPassed { return }
            usleep(1000)
        }
    }
}
#endif
