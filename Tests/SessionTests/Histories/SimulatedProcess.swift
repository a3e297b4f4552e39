import Keyberth
import KeyberthSystem

/// One process of a history. It runs one operation at a time, and stops before each call that leaves it, until the
/// history lets it take that step. Only one party ever runs, which is what makes the sharing safe.
final class SimulatedProcess: @unchecked Sendable {
    enum Call {
        case read, lock, write, journalWrite, otherChange, request, reply

        var isChange: Bool { [.write, .journalWrite, .otherChange].contains(self) }
    }

    enum Fate {
        case succeeds, fails, timesOutYetApplies
        /// The call times out now, and takes effect at some later step.
        case appliesLate
    }

    let name: String
    var opened: (stores: Stores, manager: SessionManager)?
    var operation: Operation?
    /// The call that it waits to make, or nil if it is idle.
    private(set) var nextCall: Call?
    private(set) var isDead = false
    /// Whether the last step took effect.
    private(set) var didApply = false
    var lateWrite: (@Sendable () async throws -> Void)?

    private var isInsideCall = false
    private var waiter: UnsafeContinuation<Fate, Never>?
    private var history: UnsafeContinuation<Void, Never>?

    init(name: String) { self.name = name }

    /// Runs `body` as far as its first call.
    func start(_ body: @escaping @Sendable () async -> Void) async {
        await withUnsafeContinuation { history in
            self.history = history
            Task {
                await body()
                self.nextCall = nil
                self.history.take()?.resume()
            }
        }
    }

    /// Lets it make its call, and run as far as the next.
    func step(_ fate: Fate) async {
        didApply = false
        await withUnsafeContinuation { history in
            self.history = history
            waiter.take()?.resume(returning: fate)
        }
    }

    /// From now on none of its calls takes effect. Its locks are freed as it unwinds.
    func kill() async {
        isDead = true
        if nextCall != nil { await step(.fails) }
        opened = nil
    }

    func perform<Value>(_ call: Call, _ body: @escaping @Sendable () async throws -> Value) async throws -> Value {
        // A snapshot store consults the journal under its own lock. That is all one step.
        if isInsideCall { return try await body() }
        if isDead { throw CancellationError() }
        let fate = await withUnsafeContinuation { waiter in
            self.waiter = waiter
            nextCall = call
            history.take()?.resume()
        }
        if isDead { throw CancellationError() }
        if fate == .appliesLate { lateWrite = { _ = try await body() } }
        if fate == .fails { throw StoreError(call == .reply ? .timedOut : .unreachable, "An injected failure.") }
        if fate != .appliesLate {
            isInsideCall = true
            defer { isInsideCall = false }
            let value = try await body()
            didApply = true
            if fate == .succeeds { return value }
        }
        throw StoreError(.timedOut, "An injected time-out.")
    }
}

/// The real stores as one simulated process sees them.
struct SteppedStore: JournalingStore, LockedWritingStore, SessionShortcut, VolatileStore, SessionJournal {
    let process: SimulatedProcess
    let base: any SecretStore
    let baseJournal: any SessionJournal

    var capabilities: Capabilities { base.capabilities }
    var journal: any SessionJournal { self }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        try await process.perform(.read) { try await base.read(id) }
    }

    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        try await process.perform(.write) { try await base.write(value, to: id, details: details, expecting: expected) }
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await process.perform(.otherChange) { try await base.remove(id, expecting: expected) }
    }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await process.perform(.read) { try await base.list(service: service, account: account) }
    }

    func prepareForLockedWrites() async throws {
        guard let base = base as? any LockedWritingStore else { return }
        try await process.perform(.read) { try await base.prepareForLockedWrites() }
    }

    func read(
        afterEntriesOf account: AccountID, and other: AccountID, choose: (JournalEntry?, JournalEntry?) -> SecretID?
    ) async throws -> ReadOutcome<StoredSecret>? {
        guard let base = base as? any SessionShortcut else { return nil }
        return try await withoutActuallyEscaping(choose) { choose in
            nonisolated(unsafe) let choose = choose
            return try await process.perform(.read) {
                try await base.read(afterEntriesOf: account, and: other, choose: choose)
            }
        }
    }

    func entry(for account: AccountID) async throws -> JournalEntry? {
        // No history migrates, so looking for a migration is not worth a step.
        if account == .store { return nil }
        return try await process.perform(.read) { try await baseJournal.entry(for: account) }
    }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        try await process.perform(.journalWrite) { try await baseJournal.replace(old, with: new, for: account) }
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        try await process.perform(.read) { try await baseJournal.entries(onlyWithPendingWork: onlyWithPendingWork) }
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        while true {
            let held = try await process.perform(.lock) { try await baseJournal.lock(name, waiting: .zero) }
            if held != nil || timeout == .zero { return held }
        }
    }
}

struct SteppedSnapshots: WidgetSnapshotStore {
    let process: SimulatedProcess
    let base: any WidgetSnapshotStore
    /// The one widget that it lists. With more, opening could leave work to a task that the history does not step.
    let listed: WidgetID

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await process.perform(.otherChange) { try await base.publish(snapshot, to: widget) }
    }

    func blank(ownedBy owner: SnapshotOwner) async throws {
        try await process.perform(.otherChange) { try await base.blank(ownedBy: owner) }
    }

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }
    func remove(_ widget: WidgetID) async throws { try await base.remove(widget) }
    func widgets() async throws -> [WidgetID] { try await base.widgets().filter { $0 == listed } }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        base.changes(of: widget)
    }
}
