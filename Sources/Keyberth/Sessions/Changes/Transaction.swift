/// A list of changes, worked out in memory and then stored in one commit, unless a rival has changed an entry since.
struct Transaction {
    private struct Account {
        let before: AccountState
        var entry: JournalEntry
        var isChanged: Bool = false
    }

    private let storage: SessionStorage
    private let store: any BatchingStore
    private let known: AccountState?
    private var accounts: [AccountID: Account] = [:]
    private var records: [SecretID: StoreBatch.Record] = [:]
    private var followUps: [(account: AccountID, run: (JournalEntry) -> Void)] = []
    private var blanked: Set<Generation> = []
    private var onlyFinishesWork: Bool = true

    /// Returns nil if the store has no batches, or a step is not the store's to take, or no step needs the journal.
    init?(_ changes: [SessionChange], in storage: SessionStorage, from known: AccountState?) async throws {
        guard let store = storage.batching else { return nil }
        self.storage = storage
        self.store = store
        self.known = known
        do {
            for change in changes {
                guard try await add(change) else { return nil }
            }
        } catch let error as StoreError where error.code == .damaged {
            // The steps read less, and one of them may be what mends it.
            return nil
        }
        if accounts.isEmpty { return nil }
    }

    /// Returns the accounts' states after the commit, or nil if a rival was first.
    func commit() async throws -> [AccountID: AccountState]? {
        var batch: StoreBatch = StoreBatch(records: Array(records.values))
        batch.mayBeLost = onlyFinishesWork && records.isEmpty
        var states: [AccountID: AccountState] = accounts.mapValues(\.before)
        for (id, account) in accounts where account.isChanged {
            let kept: JournalEntry? = account.entry == .empty ? nil : account.entry
            if kept == nil, account.before.entry == nil { continue }
            let change: StoreBatch.Entry = StoreBatch.Entry(kept, for: id, expecting: account.before.version)
            // A switch's sign-out comes before its sign-in among the events.
            batch.entries.insert(change, at: kept?.current == nil ? 0 : batch.entries.count)
            states[id]?.entry = kept
            states[id]?.version = kept == nil ? .absent : change.version
        }
        if !batch.entries.isEmpty || !batch.records.isEmpty {
            let isApplied: Bool =
                if let snapshots = storage.ownSnapshots { try await snapshots.commit(batch, to: store) } else {
                    try await store.apply(batch)
                }
            guard isApplied else { return nil }
        }
        for (account, followUp) in followUps { followUp(accounts[account]?.entry ?? .empty) }
        for generation in blanked { await storage.ownSnapshots?.blankLatecomers(of: generation) }
        return states
    }

    /// Returns false if the change cannot be part of a commit.
    private mutating func add(_ change: SessionChange) async throws -> Bool {
        switch change {
        case .transition(let id, let transition, let then):
            var account: Account = try await account(id)
            try transition(&account.entry)
            account.isChanged = true
            accounts[id] = account
            followUps.append((id, then))
            onlyFinishesWork = false
        case .finish(let work, let generation, let id):
            var account: Account = try await account(id)
            account.isChanged = account.isChanged || account.entry.ended(generation) != nil
            account.entry.finish(work, of: generation)
            accounts[id] = account
        case .write(let value, let id, let details, let expected, _):
            records[id] = StoreBatch.Record(value, to: id, details: details, expecting: expected)
        case .remove(let id): records[id] = StoreBatch.Record(removing: id)
        case .delete(let generation, let id):
            for record in [SecretID.spool(id, generation), .session(id, generation)] {
                _ = try await add(.remove(record))
            }
        case .blankEndedSnapshots(let id):
            for ended in try await account(id).entry.ended where ended.work.contains(.snapshots) {
                guard try await blank(ended.generation, of: id) else { return false }
            }
        case .clearEnded(let id): try await clearEnded(of: id)
        case .recordBackend: return storage.backendRecord.isUpToDate || store is any VolatileStore
        }
        return true
    }

    private mutating func clearEnded(of id: AccountID) async throws {
        let account: Account = try await account(id)
        guard let before = account.before.entry, let generation = before.current,
            let work = account.entry.ended(generation)?.work
        else { return }
        if work.contains(.snapshots) { _ = try await blank(generation, of: id) }
        // The record is needed to revoke its token, and a refresh that is running has yet to write its reply.
        guard !work.contains(.revocation), !before.isRefreshing else { return }
        _ = try await add(.delete(generation, of: id))
        _ = try await add(.finish([.deletion], of: generation, id))
    }

    /// Returns false, having added nothing, if the snapshots cannot be blanked in this commit.
    private mutating func blank(_ generation: Generation, of id: AccountID) async throws -> Bool {
        guard let blanks = await storage.ownSnapshots?.blanks(for: generation) else { return false }
        for blank in blanks { records[blank.id] = blank }
        blanked.insert(generation)
        return try await add(.finish([.snapshots], of: generation, id))
    }

    private func account(_ id: AccountID) async throws -> Account {
        if let account = accounts[id] { return account }
        let state: AccountState = if let known, known.account == id { known } else { try await store.state(of: id) }
        return Account(before: state, entry: .beforeChange(state.entry))
    }
}
