import Keyberth
import KeyberthTesting

// Each flaw's raw value is the check that must notice it.

struct BrokenSecretStore: SecretStore {
    enum Flaw: String, CaseIterable {
        case lockedLooksMissing = "protection: afterFirstUnlock in the state beforeFirstUnlock"
        case lockedListsNothing = "protection: whenUnlocked in the state beforeFirstUnlock"
        case acceptsWhatItCannotGive = "protection: refusals"
        case ignoresVersions = "secrets: compare-and-swap"
        case checksThenWrites = "secrets: no lost update"
        case deletesThenAdds = "secrets: no torn read"
        case stopsAtNUL = "secrets: exact bytes"
        case holdsOnlyOneMebibyte = "secrets: the largest value"
        case foldsCase = "secrets: names"
        case dropsAttributes = "secrets: details"
        case listsEveryAccount = "secrets: listing"
    }

    let flaw: Flaw
    let lock = ManualLock()
    private let base: InMemorySecretStore

    init(flaw: Flaw) {
        self.flaw = flaw
        base = InMemorySecretStore(lock: lock)
    }

    var capabilities: Capabilities {
        flaw == .acceptsWhatItCannotGive ? Capabilities(protection: [.afterFirstUnlock: .advisory]) : base.capabilities
    }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        if flaw == .lockedLooksMissing, lock.state != .unlocked { return .missing }
        return try await base.read(key(id))
    }

    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        var (value, details, expected) = (value, details, expected)
        switch flaw {
        case .ignoresVersions: expected = nil
        case .checksThenWrites where lock.state == .unlocked:
            try await (base.read(id).get()?.version ?? .absent).check(against: expected.take())
            try await Task.sleep(for: .milliseconds(5))
        case .deletesThenAdds where expected == nil:
            // The gaps differ, so that the readers cannot all miss them.
            try await base.remove(id, expecting: nil)
            try await Task.sleep(for: .milliseconds(value.count / 100))
        case .stopsAtNUL where value.count < 1000: value = Secret(bytes: value.revealBytes().prefix { $0 != 0 })
        case .holdsOnlyOneMebibyte: value = value.slice(0..<min(value.count, 1 << 20))
        case .dropsAttributes: details.attributes = [:]
        default: break
        }
        return try await base.write(value, to: key(id), details: details, expecting: expected)
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await base.remove(key(id), expecting: expected)
    }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        if flaw == .lockedListsNothing, lock.state != .unlocked { return [] }
        return try await base.list(service: service, account: flaw == .listsEveryAccount ? nil : account)
    }

    private func key(_ id: SecretID) throws -> SecretID {
        flaw == .foldsCase ? try SecretID(service: id.service, account: id.account.lowercased()) : id
    }
}

struct BrokenJournal: SessionJournal {
    enum Flaw: String, CaseIterable {
        case alwaysReplaces = "journal: compare-and-swap"
        case findsNoPendingWork = "journal: pending work"
        case locksNothing = "journal: locks exclude"
    }

    let flaw: Flaw
    let base = InMemoryJournal()

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await (flaw == .locksNothing ? InMemoryJournal() : base).lock(name, waiting: timeout)
    }

    func entry(for account: AccountID) async throws -> JournalEntry? { try await base.entry(for: account) }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        try await base.replace(flaw == .alwaysReplaces ? entry(for: account) : old, with: new, for: account)
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        if flaw == .findsNoPendingWork, onlyWithPendingWork { return [:] }
        return try await base.entries(onlyWithPendingWork: onlyWithPendingWork)
    }
}

struct BrokenSnapshots: WidgetSnapshotStore {
    enum Flaw: String, CaseIterable {
        case ignoresOwners = "snapshots: an ended owner"
        case neverBlanks = "snapshots: blanking"
        case neverSignals = "snapshots: changes"
    }

    let flaw: Flaw
    let base = InMemorySnapshotStore()

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }
    func remove(_ widget: WidgetID) async throws { try await base.remove(widget) }
    func widgets() async throws -> [WidgetID] { try await base.widgets() }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        var snapshot = snapshot
        if flaw == .ignoresOwners { snapshot.owner = nil }
        return try await base.publish(snapshot, to: widget)
    }

    func blank(ownedBy owner: SnapshotOwner) async throws {
        if flaw != .neverBlanks { try await base.blank(ownedBy: owner) }
    }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        flaw == .neverSignals ? AsyncThrowingStream { $0.finish() } : base.changes(of: widget)
    }
}

struct BrokenSessions: SessionStore {
    enum Flaw: String, CaseIterable {
        case lockedLooksSignedOut = "sessions: in the state beforeFirstUnlock"
        case dropsFields = "sessions: save, replace and remove"
        case signsInAtEachSave = "sessions: owners"
    }

    let flaw: Flaw
    let base: any SessionStore

    func remove(_ account: AccountID) async throws { try await base.remove(account) }
    func accounts() async throws -> [AccountID] { try await base.accounts() }
    func owner(for account: AccountID) async throws -> SnapshotOwner { try await base.owner(for: account) }

    func read(_ account: AccountID) async throws -> ReadOutcome<AuthSession> {
        let outcome = try await base.read(account)
        if flaw == .lockedLooksSignedOut, case .temporarilyUnavailable = outcome { return .missing }
        return outcome
    }

    func save(_ session: AuthSession, for account: AccountID) async throws {
        var session = session
        if flaw == .dropsFields { session.fields = [:] }
        if flaw == .signsInAtEachSave { try await base.remove(account) }
        try await base.save(session, for: account)
    }
}
