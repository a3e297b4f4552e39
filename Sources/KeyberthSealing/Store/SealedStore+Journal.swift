#if Sodium
package import Keyberth

extension SealedStore: JournalingStore, SessionShortcut {
    package var journal: any SessionJournal { SealedJournal(rows: rows, locks: storage.locks) }

    package func read(
        afterEntriesOf account: AccountID, and other: AccountID, choose: (JournalEntry?, JournalEntry?) -> SecretID?
    ) async throws -> ReadOutcome<StoredSecret>? {
        guard let row = try await rows.find(afterEntriesOf: account, and: other, choose: choose) else { return nil }
        let outcome: ReadOutcome<StoredSecret> = try await open(row)
        if case .temporarilyUnavailable = outcome, try await wasReplaced(row.keyset) { return nil }
        return outcome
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

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await locks.lock(name, waiting: timeout)
    }

    func entry(for account: AccountID) async throws -> JournalEntry? {
        try await rows.find(.journal(account)).entry
    }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        let id: SecretID = .journal(account)
        let found: FoundRow = try await rows.find(id)
        guard found.entry == old else { return false }
        // Damage can leave a version of zero or less, which no expectation would match.
        let expected: Int64? = old?.isDamaged == true && found.version <= 0 ? nil : found.version
        guard let new else { return try await rows.remove(id, expecting: expected) }
        let kind: RowKind = new.hasPendingWork ? .pendingJournal : .journal
        return try await rows.write(expecting: expected, isWatched: new.hidesSnapshots) {
            $0.row(
                for: id, kind: kind, details: Self.details, payload: new.encoded, version: SecretVersion.random().stored
            )
        }
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        let found: [OpenRow] = try await rows.list {
            onlyWithPendingWork
                ? .kind(RowKind.pendingJournal.rawValue) : .service($0.hash(service: SecretID.journalService))
        }
        return try found.reduce(into: [:]) { entries, row in
            guard row.id.service == SecretID.journalService else { return }
            entries[try AccountID(stored: row.id.account)] = try JournalEntry(encoded: row.payload)
        }
    }
}
#endif
