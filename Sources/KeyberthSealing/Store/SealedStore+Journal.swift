#if Sodium
package import Keyberth
import KeyberthSystem

extension SealedStore: SessionShortcut {
    package var journal: any SessionJournal { SealedJournal(store: self) }
    package var eventLog: (any EventLog)? { sealedEventLog }

    package func entries(of accounts: [AccountID]) async throws -> [AccountID: JournalEntry] {
        try await rows.open(accounts.map(SecretID.journal)).reduce(into: [:]) { entries, row in
            entries[try AccountID(stored: row.id.account)] = try JournalEntry(encoded: row.payload)
        }
    }

    package func read(
        afterEntriesOf account: AccountID, and other: AccountID, choose: (JournalEntry?, JournalEntry?) -> SecretID?
    ) async throws -> ReadOutcome<StoredSecret>? {
        guard let row = try await rows.find(afterEntriesOf: account, and: other, choose: choose) else { return nil }
        let outcome: ReadOutcome<StoredSecret> = try await open(row)
        if case .temporarilyUnavailable = outcome, try await wasReplaced(row.keyset) { return nil }
        return outcome
    }
}

private struct SealedJournal: NamelessCountingJournal {
    let store: SealedStore

    private var rows: RowTable { store.rows }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await store.storage.locks.lock(name, waiting: timeout)
    }

    func entry(for account: AccountID) async throws -> JournalEntry? { try await rows.find(.journal(account)).entry }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        let deadline: Deadline = Deadline(after: store.keeper.timeout)
        while case let found = try await rows.find(.journal(account)), found.entry == old {
            // An entry can get a new version and stay the same.
            let change: StoreBatch.Entry = StoreBatch.Entry(new, for: account, expecting: found.expectation)
            if try await store.apply(StoreBatch(entries: [change])) { return true }
            try deadline.checkAfterConflict()
        }
        return false
    }

    func countNamelessEntries() async throws -> Int {
        var count: Int = 0
        try await rows.scan(
            withValues: false, restart: { count = 0 },
            visit: { row, keyset in
                if keyset.wasEntry(row), try OpenRow(row, keyset: keyset)?.hasDamagedKind != false { count += 1 }
            })
        return count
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
