#if Sodium
import Keyberth

/// Brings back an exported session under its own generation, unless the journal knows better.
struct SessionRestoring {
    let storage: SessionStorage
    let isDeviceOnly: Bool

    func run(_ record: SessionRecord, of account: AccountID, _ generation: Generation) async throws -> ImportOutcome {
        var details: SecretDetails = storage.details(for: record.session)
        details.thisDeviceOnly = isDeviceOnly && storage.store.capabilities.thisDeviceOnly != .unsupported
        return try await storage.journal.withLock(
            generation.workLock, waiting: storage.timeout, for: "a refresh of this session"
        ) {
            try await storage.journal.withLock(
                generation.saveLock, waiting: storage.timeout, for: "a save of this session"
            ) {
                let entry: JournalEntry = try await storage.journal.entry(for: account) ?? .empty
                if entry.current == generation { return try await mend(record, of: account, generation, details) }
                if let obstacle = entry.obstacleToImport { return .skipped(obstacle) }
                let stored: Set<Generation> = try await storage.storedGenerations(of: account)
                guard stored.allSatisfy(entry.knows) else { return .skipped(JournalEntry.unknownHistory) }
                var obstacle: String?
                // An import that was killed has left this generation staged.
                let forget: SessionChange = .transition(
                    account,
                    {
                        if $0.obstacleToImport == nil {
                            $0.finish([.snapshots, .revocation, .deletion], of: generation)
                        }
                    })
                let commit: SessionChange = .transition(
                    account,
                    { entry in
                        obstacle = entry.obstacleToImport
                        guard obstacle == nil else { return }
                        try entry.commitSignIn(generation, at: storage.now())
                        entry.endUntracked(among: stored, revoking: false, at: storage.now())
                        entry.markExported()
                    })
                try await storage.apply(
                    [forget] + SignIn(storage).staging(try record.encoded(), of: account, generation, details: details)
                        + [commit])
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
        if let stored = try await storage.store.intact(id), let present = try? SessionRecord(decoding: stored.value) {
            return present.session == record.session
                ? .unchanged : .skipped("The store has another version of this session, which was kept.")
        }
        try await storage.overwrite(generation, of: account, with: record.encoded(), details)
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
        if signedOutAt != nil { return "The account has signed out." }
        // A sign-in that failed over a damaged entry has left only this.
        return isExported ? Self.unknownHistory : nil
    }
}
#endif
