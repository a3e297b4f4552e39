#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Ends the sessions, and forgets the sign-out marks, that have been of no use for long enough.
struct Pruning {
    private let storage: SessionStorage
    private let retention: Duration
    private let idleLimit: Duration?

    init(_ storage: SessionStorage, options: SessionManager.Options) {
        self.storage = storage
        retention = options.retention
        idleLimit = options.idleLimit
    }

    func run() async throws -> PruneReport { try await storage.fence.writing(pruneAll) }

    private func pruneAll() async throws -> PruneReport {
        var report: PruneReport = PruneReport()
        var time: ConfirmedTime = ConfirmedTime(in: storage)
        let entries: [AccountID: JournalEntry] = try await storage.journal.entries(onlyWithPendingWork: false)
        for (account, entry) in entries.sorted(by: { $0.key < $1.key }) where !entry.hasPendingWork {
            try Task.checkCancellation()
            if let generation = entry.current {
                if try await endIfExpired(account, generation, by: &time) {
                    report.sessions += 1
                }
            } else if let mark = entry.signedOutAt, !entry.isExported,
                try await time.hasPassed(Double(mark) + retention / .seconds(1), writtenAt: Double(mark))
            {
                // A write that timed out may have landed after clean-up. Without the mark it would read as damage.
                if try await Cleanup(storage).endUntrackedRecords(of: account).hasPendingWork { continue }
                if try await storage.journal.replace(entry, with: nil, for: account) { report.journalEntries += 1 }
            }
        }
        return report
    }

    private func endIfExpired(
        _ account: AccountID, _ generation: Generation, by time: inout ConfirmedTime
    )
        async throws -> Bool
    {
        func isExpired() async throws -> Bool {
            guard let record = try await storage.intactRecord(.session(account, generation))?.content,
                let expiry = record.session.expiresAt,
                let limit = record.session.refreshToken == nil ? retention : idleLimit
            else { return false }
            let savedAt: Int? = try? record.readNotes().savedAt
            return try await time.hasPassed(
                expiry.timeIntervalSince1970 + limit / .seconds(1), writtenAt: savedAt.map(Double.init))
        }

        guard try await isExpired(), let held = try await storage.journal.lock(generation.workLock, waiting: .zero)
        else {
            return false
        }
        let hasEnded: Bool = try await held.releasing {
            try await storage.journal.withLock(
                generation.saveLock, waiting: storage.timeout, for: "a save of this session"
            ) {
                guard try await isExpired() else { return false }
                return try await storage.journal.update(account) {
                    if $0.current == generation, $0.isSettled { $0.signOut(at: storage.now(), revoking: false) }
                }.current == nil
            }
        }
        guard hasEnded else { return false }
        storage.events.send(SessionEvent(kind: .signedOut, account: account))
        _ = await Cleanup(storage).finish(account)
        return true
    }
}
