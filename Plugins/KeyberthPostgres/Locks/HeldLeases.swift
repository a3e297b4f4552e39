#if Postgres
import Keyberth
import Synchronization

/// The leases that one store of this process holds, and which of them are known to be on the server's disk.
///
/// Taking a lease waits for no disk, so a crash of the server can lose it, and a rival can then take it unnoticed.
/// The next durable commit carries it to disk. Until then each write checks that it is still there, so nothing is
/// written, and no refresh is announced, under a lease that was lost.
final class HeldLeases: Sendable {
    private struct State {
        var all: [Int64: Lease] = [:]
        var notDurable: [String: Lease] = [:]
    }

    private let state: Mutex<State> = Mutex(State())

    var all: [Lease] { state.withLock { Array($0.all.values) } }
    var notDurable: [Lease] { state.withLock { Array($0.notDurable.values) } }
    var isEmpty: Bool { state.withLock { $0.all.isEmpty } }

    func contains(_ key: Int64) -> Bool { state.withLock { $0.all[key] != nil } }

    func insert(_ lease: Lease) {
        state.withLock { state in
            state.all[lease.key] = lease
            state.notDurable[lease.ticket] = lease
        }
    }

    /// Call it before the row is deleted, so that no write takes a release for a loss.
    func remove(_ lease: Lease) {
        state.withLock { state in
            state.all[lease.key] = nil
            state.notDurable[lease.ticket] = nil
        }
    }

    /// Throws if one of `leases` is still held here, and its ticket is not among those that the server has.
    func check(_ leases: [Lease], against tickets: QueryResult) throws {
        let found: Set<String> = Set((0..<tickets.count).map { tickets.text($0, 0) })
        let isLost: Bool = state.withLock { state in
            leases.contains { !found.contains($0.ticket) && state.notDurable[$0.ticket] != nil }
        }
        guard isLost else { return }
        throw StoreError(
            .unreachable, "PostgreSQL lost a lock that this process had just taken, so nothing was written. Try again.")
    }

    func markDurable(_ leases: [Lease]) {
        state.withLock { state in for lease in leases { state.notDurable[lease.ticket] = nil } }
    }
}
#endif
