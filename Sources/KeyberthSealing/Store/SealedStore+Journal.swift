#if Sodium
package import Keyberth

extension SealedStore: JournalingStore, SessionShortcut {
    package var journal: any SessionJournal { SealedJournal(rows: rows, locks: storage.locks) }

    private func rememberedSession(of account: AccountID) throws -> (Generation, ReadOutcome<StoredSecret>)? {
        guard let (generation, row) = rows.cache?.settledSession(of: account), let key = try recentKeys?.key(for: row)
        else { return nil }
        return (generation, try open(row, with: key))
    }

    package func settledSession(of account: AccountID) async throws -> (Generation, ReadOutcome<StoredSecret>)? {
        if let remembered = try rememberedSession(of: account) { return remembered }
        guard let (generation, row) = try await rows.settledSession(of: account) else { return nil }
        let outcome: ReadOutcome<StoredSecret> = try await open(row)
        if case .temporarilyUnavailable = outcome, try await wasReplaced(row.keyset) { return nil }
        return (generation, outcome)
    }
}

/// The journal as rows under the metadata key, so that it names no account and works in every lock state.
private final class SealedJournal: SessionJournal {
    private static let details: SecretDetails = SecretDetails(protection: .always, thisDeviceOnly: false)

    private let rows: RowTable
    private let locks: any NamedLocks

    init(rows: RowTable, locks: any NamedLocks) {
        self.rows = rows
        self.locks = locks
    }

    func lock(_ name: String, waiting patience: Duration) async throws -> (any HeldLock)? {
        try await locks.lock(name, waiting: patience)
    }

    func entry(for account: AccountID) async throws -> JournalEntry? {
        Self.entry(in: try await rows.find(.journal(account)))
    }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        let id: SecretID = .journal(account)
        let found: FoundRow = try await rows.find(id)
        guard Self.entry(in: found) == old else { return false }
        // Damage can leave a version of zero or less, which no expectation would match.
        let expected: Int64? = old?.isDamaged == true && found.version <= 0 ? nil : found.version
        guard let new else { return try await rows.remove(id, kind: .journal, expecting: expected) }
        let kind: SealedRow.Kind = new.hasPendingWork ? .pendingJournal : .journal
        let hidesSnapshots: Bool = new.ended.contains { $0.work.contains(.snapshots) }
        return try await rows.write(id, kind: kind, expecting: expected, hidesSnapshots: hidesSnapshots) { keyset in
            let version: Int64 = SecretVersion.random().stored
            let row: SealedRow = keyset.row(
                for: id, kind: kind, details: Self.details, payload: new.encoded, version: version)
            return (row, .journal(new, version: version))
        }
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        let found: [OpenRow] = try await rows.list {
            onlyWithPendingWork ? .pending : .service($0.hash(service: SecretID.journalService))
        }
        return try found.reduce(into: [:]) { entries, row in
            guard row.id.service == SecretID.journalService else { return }
            entries[try AccountID(stored: row.id.account)] = try JournalEntry(encoded: row.payload)
        }
    }

    private static func entry(in found: FoundRow) -> JournalEntry? {
        switch found {
        case .absent: nil
        case .journal(let entry, _): entry
        case .damaged, .row: .damaged
        }
    }
}
#endif
