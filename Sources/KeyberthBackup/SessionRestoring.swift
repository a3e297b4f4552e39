#if Sodium
import Keyberth

extension SessionLedger {
    /// Brings back an exported session under its own generation, unless the journal knows better.
    func restore(_ record: SessionRecord, of account: AccountID, _ generation: Generation) async throws -> ImportOutcome
    {
        var details: SecretDetails = details
        details.thisDeviceOnly = false
        return try await journal.withLock(generation.workLock, waiting: timeout, for: "a refresh of this session") {
            try await journal.withLock(generation.saveLock, waiting: timeout, for: "a save of this session") {
                let entry: JournalEntry = try await journal.entry(for: account) ?? .empty
                if entry.current == generation { return try await mend(record, of: account, generation, details) }
                if let obstacle = entry.obstacleToImport { return .skipped(obstacle) }
                let stored: [Generation] = try await store.list(service: nil, account: account.description)
                    .compactMap(\.id.generation)
                guard stored.allSatisfy(entry.knows) else { return .skipped(JournalEntry.unknownHistory) }
                // An import that was killed has left this generation staged.
                try await journal.update(account) {
                    if $0.obstacleToImport == nil { $0.leftovers.removeAll { $0.generation == generation } }
                }
                try await stage(try record.encoded(), for: account, generation, details: details)
                var obstacle: String?
                try await journal.update(account) { entry in
                    obstacle = entry.obstacleToImport
                    guard obstacle == nil else { return }
                    try entry.commitSignIn(generation, at: now())
                    entry.adoptStrays(Set(stored), revoking: false, at: now())
                    entry.isExported = true
                }
                return obstacle.map(ImportOutcome.skipped) ?? .added
            }
        }
    }

    /// The session is still the current one. Its record is replaced only if it is gone or damaged.
    private func mend(
        _ record: SessionRecord, of account: AccountID, _ generation: Generation, _ details: SecretDetails
    )
        async throws -> ImportOutcome
    {
        let id: SecretID = .session(account, generation)
        if let stored = try await store.intact(id), let present = try? SessionRecord(decoding: stored.value) {
            return present.session == record.session
                ? .unchanged : .skipped("The store has another version of this session, which was kept.")
        }
        try await store.write(try record.encoded(), to: id, details: details, expecting: nil)
        return .added
    }
}

extension JournalEntry {
    fileprivate static let unknownHistory: String =
        "The account's journal entry is damaged or lost, so it may have signed out. Sign in again."

    /// The journal does not list the generations that have ended, so any sign-in or sign-out rules out the others.
    fileprivate var obstacleToImport: String? {
        if isDamaged { return Self.unknownHistory }
        if current != nil { return "The account is signed in with another session, which was kept." }
        return signedOutAt == nil ? nil : "The account has signed out."
    }
}
#endif
