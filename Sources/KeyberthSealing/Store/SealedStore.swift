#if Sodium
package import Keyberth

/// A secret store, with its journal, on any table of sealed rows.
package final class SealedStore: SecretStore {
    package let drainableLocks: (any DrainableLocks)?
    let storage: any SealedStorage
    let eventStorage: (any EventStorage)?
    let keeper: KeyKeeper
    let rows: RowTable
    let commits: CommitQueue
    /// Nil where the keyring holds the key: its lock leaves no trace that could be seen from here.
    let recentKeys: RecentKeys?
    private let offered: (without: Capabilities, withPassphrase: Capabilities)

    /// A shared store has no device key, and its replicas must be given one key.
    package init(storage: any SealedStorage, context: BackendContext, isShared: Bool) async throws {
        self.storage = storage
        drainableLocks = storage.locks as? any DrainableLocks
        eventStorage = storage as? any EventStorage
        keeper = try await KeyKeeper(storage: storage, context: context, isShared: isShared)
        rows = RowTable(keeper: keeper)
        // A server takes a second commit while the first waits for a row.
        commits = CommitQueue(storage, width: isShared ? 2 : 1, timeout: context.timeout)
        recentKeys = keeper.source.keyring == nil ? RecentKeys(flag: keeper.unlocked.flag) : nil
        offered = (
            Capabilities(of: keeper.source, isShared: isShared, hasPassphrase: false),
            Capabilities(of: keeper.source, isShared: isShared, hasPassphrase: true)
        )
        // Whatever stops this stops the first call too, which then says why.
        _ = try? await keeper.usesPassphraseNow()
    }

    package var capabilities: Capabilities { keeper.usesPassphrase ? offered.withPassphrase : offered.without }

    package func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        do { return try await open(rows.find(id), as: id) } catch { return try ReadOutcome(catching: error) }
    }

    package func read(_ id: SecretID, andEntryOf account: AccountID) async throws -> (
        ReadOutcome<StoredSecret>, JournalEntry?
    ) {
        let (found, entry): (FoundRow, FoundRow) = try await rows.find(id, andEntryOf: account)
        return (try await open(found, as: id), entry.entry)
    }

    @discardableResult
    package func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        let record: StoreBatch.Record = StoreBatch.Record(value, to: id, details: details, expecting: expected)
        guard try await apply(StoreBatch(records: [record])) else { throw StoreError.conflict }
        return record.version
    }

    package func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        let record: StoreBatch.Record = StoreBatch.Record(removing: id, expecting: expected)
        guard try await apply(StoreBatch(records: [record])) else { throw StoreError.conflict }
    }

    package func list(service: String?, account: String?) async throws -> [SecretListing] {
        let found: [OpenRow] = try await rows.list { keyset in
            account.map { .account(keyset.hash(account: $0)) } ?? service.map { .service(keyset.hash(service: $0)) }
                ?? .all
        }
        return found.filter { $0.id.isListed && (service == nil || $0.id.service == service) }
            .filter { account == nil || $0.id.account == account }
            .map { SecretListing(id: $0.id, details: $0.details) }
    }

    func open(_ row: OpenRow) async throws -> ReadOutcome<StoredSecret> {
        let fetch: () async throws -> ReadOutcome<Secret> = {
            try await self.keeper.key(for: row.details, in: row.keyset)
        }
        guard let recentKeys else { return try open(row, with: try await fetch()) }
        return try open(row, with: try await recentKeys.key(for: row, orFetch: fetch))
    }

    func open(_ row: OpenRow, with key: ReadOutcome<Secret>) throws -> ReadOutcome<StoredSecret> {
        try key.map { key in
            guard let value = row.open(with: key) else { throw damage(to: row.id) }
            return StoredSecret(
                value: value, details: row.details,
                version: SecretVersion(stored: row.version))
        }
    }

    /// Whether a rekey has finished since these keys were looked up. That takes them away, as a lock would.
    func wasReplaced(_ keyset: Keyset) async throws -> Bool { try await keeper.keyset()?.epoch != keyset.epoch }

    private func open(_ found: FoundRow, as id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        switch found {
        case .absent: return .missing
        case .row(let row):
            let outcome: ReadOutcome<StoredSecret> = try await open(row)
            if case .temporarilyUnavailable = outcome, try await wasReplaced(row.keyset) { return try await read(id) }
            return outcome
        case .damaged, .journal: throw damage(to: id)
        }
    }

    private func damage(to id: SecretID) -> StoreError {
        StoreError(
            .damaged,
            "The record for \(Text.quoted(id.account)) in \(storage.name) is damaged or was tampered with. "
                + "Save it again, or remove it.")
    }
}

extension SealedStore: ClosableStore {
    package func close() async {
        await storage.close()
        await (keeper.source.keyring?.store as? any ClosableStore)?.close()
        keeper.unlocked.forgetOwnKeys()
        keeper.source.hardware?.forget()
    }
}

extension SealedStore: RelocatableStore {
    package func allowRelocation() { (storage as? any RelocatableStorage)?.allowRelocation() }

    package func finishRelocation() async throws {
        guard let storage = storage as? any RelocatableStorage, try await storage.header() == nil else { return }
        try await storage.recognize(identity: 0)
    }
}

extension Capabilities {
    fileprivate init(of source: KeySource, isShared: Bool, hasPassphrase: Bool) {
        let locking: Enforcement = hasPassphrase ? .cryptographic : source.needsNoUnlock ? .advisory : .provider
        // A lock does not close the keyring that holds the key.
        let screenLocking: Enforcement = locking == .provider ? .advisory : locking
        self.init(protection: [
            .whenUnlocked: screenLocking, .writableWhenLocked: screenLocking, .afterFirstUnlock: locking,
            // Class D needs a key that is there before any unlock.
            .always: isShared && !source.needsNoUnlock ? .unsupported : .advisory,
        ])
        thisDeviceOnly = isShared ? .unsupported : .cryptographic
        requiresPassphrase = hasPassphrase ? .cryptographic : .unsupported
        requiresPresence = .advisory
    }
}

extension SecretVersion {
    init(stored: Int64) { self.init(rawValue: UInt64(truncatingIfNeeded: stored)) }

    var stored: Int64 { Int64(truncatingIfNeeded: rawValue) }
}
#endif
