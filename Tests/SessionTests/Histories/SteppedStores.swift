import Keyberth

/// The real stores as one simulated process sees them.
protocol Stepped: LockedWritingStore, SessionShortcut, VolatileStore, SessionJournal {
    var process: SimulatedProcess { get }
    var base: any SecretStore { get }
    var baseJournal: any SessionJournal { get }
    var mayMigrate: Bool { get }
}

/// It takes a use case's changes one by one.
struct SteppedStore: Stepped {
    let process: SimulatedProcess
    let base: any SecretStore
    let baseJournal: any SessionJournal
    let mayMigrate: Bool
}

/// It takes them in one commit.
struct SteppedBatchingStore: Stepped, BatchingStore {
    let process: SimulatedProcess
    let batching: any BatchingStore
    let mayMigrate: Bool

    var base: any SecretStore { batching }
    var baseJournal: any SessionJournal { batching.journal }

    func state(of account: AccountID) async throws -> AccountState {
        try await process.perform(.read) { try await batching.state(of: account) }
    }

    func apply(_ batch: StoreBatch) async throws -> Bool {
        do {
            try await process.perform(batch.records.contains { $0.content != nil } ? .commitWithWrite : .journalWrite) {
                guard try await batching.apply(batch) else { throw Refusal() }
            }
            return true
        } catch is Refusal {
            return false
        }
    }
}

extension Stepped {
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
        // Where nothing migrates, looking for a migration is not worth a step.
        if account == .store, !mayMigrate { return nil }
        return try await process.perform(.read) { try await baseJournal.entry(for: account) }
    }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        try await process.perform(.journalWrite) { try await baseJournal.replace(old, with: new, for: account) }
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        try await process.perform(.read) { try await baseJournal.entries(onlyWithPendingWork: onlyWithPendingWork) }
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await process.lock(name, of: baseJournal, waiting: timeout)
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
