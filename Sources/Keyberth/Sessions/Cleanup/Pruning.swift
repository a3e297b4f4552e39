import FoundationEssentials

extension SessionLedger {
    /// Removes what has been useless for longer than `retention`. See ``SessionManager/prune()``.
    func prune(retention: Duration, idleLimit: Duration?) async throws -> PruneReport {
        try await fence.checkWritable()
        var report: PruneReport = PruneReport()
        var time: ConfirmedTime = ConfirmedTime(in: self)
        let entries: [AccountID: JournalEntry] = try await journal.entries(onlyWithPendingWork: false)
        for (account, entry) in entries.sorted(by: { $0.key < $1.key }) where !entry.hasPendingWork {
            try Task.checkCancellation()
            if let generation = entry.current {
                if try await endIfExpired(account, generation, retention: retention, idleLimit: idleLimit, by: &time) {
                    report.sessions += 1
                }
            } else if let mark = entry.signedOutAt, !entry.isExported,
                try await time.hasPassed(Double(mark) + retention / .seconds(1), writtenAt: Double(mark))
            {
                // A write that timed out may have landed after clean-up. Without the mark it would read as damage.
                if try await adoptStrays(of: account, revoking: false).hasPendingWork { continue }
                if try await journal.replace(entry, with: nil, for: account) { report.journalEntries += 1 }
            }
        }
        return report
    }

    private func endIfExpired(
        _ account: AccountID, _ generation: Generation, retention: Duration, idleLimit: Duration?,
        by time: inout ConfirmedTime
    )
        async throws -> Bool
    {
        func isExpired() async throws -> Bool {
            guard let record = try await intactRecord(.session(account, generation))?.content,
                let expiry = record.session.expiresAt,
                let limit = record.session.refreshToken == nil ? retention : idleLimit
            else { return false }
            let savedAt: Int? = try? record.readNotes().savedAt
            return try await time.hasPassed(
                expiry.timeIntervalSince1970 + limit / .seconds(1), writtenAt: savedAt.map(Double.init))
        }

        guard try await isExpired(), let held = try await journal.lock(generation.workLock, waiting: .zero) else {
            return false
        }
        let hasEnded: Bool = try await held.releasing {
            try await journal.withLock(generation.saveLock, waiting: timeout, for: "a save of this session") {
                guard try await isExpired() else { return false }
                return try await journal.update(account) {
                    if $0.current == generation, $0.isSettled { $0.signOut(at: now(), revoking: false) }
                }.current == nil
            }
        }
        guard hasEnded else { return false }
        events.send(SessionEvent(kind: .signedOut, account: account))
        _ = await finishWork(for: account, revoker: nil)
        return true
    }
}

/// What ``SessionManager/prune()`` removed.
public struct PruneReport: Hashable, Sendable {
    /// Expired sessions that were signed out.
    public internal(set) var sessions: Int = 0
    /// Finished journal entries that were forgotten.
    public internal(set) var journalEntries: Int = 0
}
