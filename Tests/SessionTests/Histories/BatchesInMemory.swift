import Keyberth

/// Gives the store in memory batches. A history runs one party at a time, so nothing comes between their changes.
final class BatchesInMemory: BatchingStore, SessionJournal, @unchecked Sendable {
    private let base: any SecretStore
    private let baseJournal: any SessionJournal
    private var versions: [AccountID: SecretVersion] = [:]
    private var recordVersions: [SecretID: SecretVersion] = [:]

    init(_ storage: SessionStorage) { (base, baseJournal) = (storage.store, storage.journal) }

    var capabilities: Capabilities { base.capabilities }
    var journal: any SessionJournal { self }

    func state(of account: AccountID) async throws -> AccountState {
        var records: [SecretID: SecretVersion] = [:]
        for listing in try await base.list(service: nil, account: account.description)
        where listing.id.generation != nil {
            records[listing.id] = recordVersions[listing.id]
        }
        return AccountState(
            of: account, entry: try await entry(for: account), version: versions[account] ?? .absent, storeEntry: nil,
            records: records)
    }

    func apply(_ batch: StoreBatch) async throws -> Bool {
        guard batch.entries.allSatisfy({ $0.expected == versions[$0.account] ?? .absent }),
            batch.records.allSatisfy({ $0.expected == nil || $0.expected == recordVersions[$0.id] ?? .absent })
        else { return false }
        // A batch has one write at most, and only that can be refused.
        for record in batch.records {
            if let (value, details) = record.content {
                try await write(value, to: record.id, details: details, expecting: nil)
            }
        }
        for record in batch.records where record.content == nil { try await remove(record.id, expecting: nil) }
        for change in batch.entries {
            _ = try await baseJournal.replace(entry(for: change.account), with: change.entry, for: change.account)
            versions[change.account] = change.entry == nil ? nil : change.version
        }
        return true
    }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        guard try await baseJournal.replace(old, with: new, for: account) else { return false }
        versions[account] = new == nil ? nil : .random()
        return true
    }

    @discardableResult
    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        let version = try await base.write(value, to: id, details: details, expecting: expected)
        recordVersions[id] = version
        return version
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await base.remove(id, expecting: expected)
        recordVersions[id] = nil
    }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> { try await base.read(id) }
    func entry(for account: AccountID) async throws -> JournalEntry? { try await baseJournal.entry(for: account) }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await base.list(service: service, account: account)
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        try await baseJournal.entries(onlyWithPendingWork: onlyWithPendingWork)
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await baseJournal.lock(name, waiting: timeout)
    }
}
