#if Postgres
import Dispatch
import Keyberth
import KeyberthPluginKit

/// Takes, renews and releases leases, on one connection outside the pool. It is used only on ``queue``.
final class LeaseKeeper: @unchecked Sendable {
    private static let renewalInterval: Duration = .milliseconds(500)
    /// For how many milliseconds a lease must be seen unrenewed, if nothing tells whether its holder lives.
    private static let term: Int64 = 3500

    let queue: DispatchQueue = DispatchQueue(label: "keyberth.postgres.leases")
    let held: HeldLeases = HeldLeases()
    let table: LeaseTable

    private let store: String
    private let places: KnownPlaces
    private let timeout: Duration
    private let server: ReconnectingConnection
    private var holder: LeaseTable.Holder?
    private var nextRenewal: Deadline = Deadline(after: .zero)
    /// The connection on which each advisory lock was taken. One that broke took its locks with it.
    private var lockedOn: [Int64: UInt64] = [:]
    /// The keys of advisory locks that were taken where there is no table for a lease.
    private var withoutLease: Set<Int64> = []

    init(to address: ServerAddress, store: String, places: KnownPlaces, timeout: Duration) {
        var own: ServerAddress = address
        own.isForLeases = true
        self.store = store
        self.places = places
        self.timeout = timeout
        table = LeaseTable(of: store)
        server = ReconnectingConnection(to: own, timeout: timeout)
    }

    /// Returns nil if the lock is another's.
    func take(_ key: Int64) throws -> Lease? {
        // The timer's turn may be far back in a long queue.
        renewIfDue()
        if held.contains(key) || withoutLease.contains(key) { return nil }
        let (lease, holder): (Lease, LeaseTable.Holder) = (Lease(key: key), holder ?? becomeHolder())
        return try server.use(for: nextCall()) { connection in
            // A migration that is refused must leave its target as it was. Its lease on the source keeps rivals out.
            if places.allowsRelocation, connection.ownsSession, try !Schema.exists(on: connection) {
                guard try connection.run(.tryLock(key)).integer(0, 0) == 1 else { return nil }
                withoutLease.insert(key)
                lockedOn[key] = connection.tag
                return lease
            }
            // Empty tables in place of lost ones would make the loss look like a sign-out.
            if !connection.hasSchema, case let known = places.all(), try !Schema.exists(on: connection) {
                try places.checkAbsence(given: known, on: connection)
            }
            try Schema.prepare(for: store, on: connection)
            var outcome: LeaseTable.Outcome = try table.take(lease, for: holder, from: nil, on: connection)
            if outcome == .leased, let seen = try table.watch(key, on: connection), Self.isAbandoned(seen) {
                outcome = try table.take(lease, for: holder, from: seen, on: connection)
            }
            guard outcome == .taken else { return nil }
            held.insert(lease)
            lockedOn[key] = connection.ownsSession ? connection.tag : nil
            return lease
        }
    }

    /// If it fails, the next renewal removes the row, or the holder's end frees it.
    func release(_ lease: Lease) {
        renewIfDue()
        held.remove(lease)
        let tag: UInt64? = lockedOn.removeValue(forKey: lease.key)
        let hasRow: Bool = withoutLease.remove(lease.key) == nil
        try? server.use(for: nextCall()) { connection in
            if hasRow { return try table.release(lease, unlocking: tag == connection.tag, on: connection) }
            if tag == connection.tag { try connection.run(.unlock(lease.key)) }
        }
    }

    /// Releases that are under way come first.
    func close() async {
        let done: Promise<Void> = Promise()
        queue.async { [self] in
            for lease in held.all { release(lease) }
            server.close()
            done.settle(.success(()))
        }
        try? await done.value(until: Deadline(after: timeout), waitingFor: "PostgreSQL")
    }

    /// Whether a lease whose advisory lock is free may be taken over.
    private static func isAbandoned(_ lease: LeaseTable.Sighting) -> Bool {
        switch LifeSign.isAlive(lease.sign) {
        case true?: false
        // Clones of a virtual machine look like one machine, so a lost connection or a missed renewal must agree.
        case false?: lease.hadSessionLock || lease.unrenewed >= 1000
        case nil: lease.unrenewed >= term
        }
    }

    private func becomeHolder() -> LeaseTable.Holder {
        let new: LeaseTable.Holder = LeaseTable.Holder()
        holder = new
        nextRenewal = Deadline(after: Self.renewalInterval)
        scheduleRenewal()
        return new
    }

    private func scheduleRenewal() {
        queue.asyncAfter(deadline: .now() + nextRenewal.remaining / .seconds(1)) { [self] in
            // Its sign of life ends too, so that no row which a crash or a restore brings back can pass for held.
            guard !held.isEmpty else {
                holder = nil
                return
            }
            renewIfDue()
            scheduleRenewal()
        }
    }

    private func renewIfDue() {
        guard nextRenewal.hasPassed, let holder, !held.isEmpty else { return }
        let leases: [Lease] = held.all
        // A host that stays silent must not keep the others from being tried again.
        let call: BlockingCall = server.isOpen ? nextCall() : BlockingCall(deadline: Deadline(after: .seconds(2.5)))
        do {
            try server.use(for: call) { connection in
                let unlocked: [Int64] =
                    connection.ownsSession ? leases.map(\.key).filter { lockedOn[$0] != connection.tag } : []
                for key in try table.renew(leases, of: holder, locking: unlocked, on: connection) {
                    lockedOn[key] = connection.tag
                }
            }
            nextRenewal = Deadline(after: Self.renewalInterval)
        } catch {
            nextRenewal = Deadline(after: .milliseconds(100))
        }
    }

    /// Giving up closes the connection, with its advisory locks. So while leases are held, a server that stalls is
    /// given longer than any one caller gives it.
    private func nextCall() -> BlockingCall {
        BlockingCall(deadline: Deadline(after: held.isEmpty || !server.isOpen ? timeout : max(timeout, .seconds(60))))
    }
}
#endif
