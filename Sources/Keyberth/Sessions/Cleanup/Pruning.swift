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

    func run() async throws -> PruneReport {
        try await storage.fence.writing {
            var report: PruneReport = PruneReport()
            var time: ConfirmedTime = ConfirmedTime(in: storage)
            try await startingOverAtRekey { try await prune(by: &time, &report) }
            do {
                report.expired = try await Sweeper(storage).run(wholeStore: true)
            } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
                // What has expired is missing all the same.
            }
            try await EventTrimming(storage).run()
            return report
        }
    }

    private func prune(by time: inout ConfirmedTime, _ report: inout PruneReport) async throws {
        let indexed: (any IndexedStore)? = storage.store as? any IndexedStore
        try await storage.inventory.forEachAccountPage(needsRecords: false) { page in
            for listing in page {
                guard let entry = listing.entry, !entry.hasPendingWork else { continue }
                try Task.checkCancellation()
                if try await forgetIfOver(entry, of: listing.account, by: &time) { report.journalEntries += 1 }
                guard indexed == nil, let generation = entry.current else { continue }
                if try await endIfExpired(listing.account, generation, by: &time) { report.sessions += 1 }
            }
        }
        guard let indexed else { return }
        try await endSessionsByHint(by: &time, counting: &report.sessions)
        try await indexed.indexOlderItems()
    }

    private func forgetIfOver(_ entry: JournalEntry, of account: AccountID, by time: inout ConfirmedTime) async throws
        -> Bool
    {
        guard entry.current == nil, let mark = entry.signedOutAt, !entry.isExported,
            try await time.hasPassed(Double(mark) + retention / .seconds(1), writtenAt: Double(mark)),
            // A write that timed out may have landed after clean-up. Without the mark it would read as damage.
            try await !Cleanup(storage).endUntrackedRecords(of: account).hasPendingWork
        else { return false }
        return try await storage.journal.replace(entry, with: nil, for: account)
    }

    /// Reads only the sessions whose listing says that they may be over, or does not say.
    private func endSessionsByHint(by time: inout ConfirmedTime, counting count: inout Int) async throws {
        try await storage.inventory.forEachPage(of: .journaled) { page in
            for listing in page where ExpiryHint(in: listing.details).map(mayBeOver) != false {
                guard let account = try? AccountID(listing.id.account),
                    let entry = try await storage.journal.entry(for: account), !entry.hasPendingWork,
                    let generation = entry.current, listing.id == .session(account, generation)
                else { continue }
                if try await endIfExpired(account, generation, by: &time) { count += 1 }
            }
        }
    }

    private func mayBeOver(_ hint: ExpiryHint) -> Bool {
        guard let expiry = hint.expiry, let limit = hint.isRefreshable ? idleLimit : retention else { return false }
        return Double(expiry) + limit / .seconds(1) <= storage.now().timeIntervalSince1970
    }

    private func endIfExpired(
        _ account: AccountID, _ generation: Generation, by time: inout ConfirmedTime
    )
        async throws -> Bool
    {
        func isExpired() async throws -> Bool {
            guard let record = try await storage.intactRecord(.session(account, generation))?.content,
                let expiry = record.session.expiresAt,
                let limit = record.session.isRefreshable ? idleLimit : retention
            else { return false }
            let savedAt: Double? = (try? record.readNotes().savedAt).map(Double.init)
            // The expiry of a session with no token yet is made up.
            let end: Double = (record.session.awaitsToken ? savedAt : nil) ?? expiry.timeIntervalSince1970
            return try await time.hasPassed(end + limit / .seconds(1), writtenAt: savedAt)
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
