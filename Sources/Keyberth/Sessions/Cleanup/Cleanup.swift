import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Removes what is left of ended sessions: their snapshots, their tokens at the server, and their records.
struct Cleanup: Sendable {
    private let storage: SessionStorage
    private let revoker: Revoker?

    /// Without a `revoker`, a record that awaits revocation stays.
    init(_ storage: SessionStorage, revoker: Revoker? = nil) {
        self.storage = storage
        self.revoker = revoker
    }

    /// Does what can be done by the deadline for every account, `width` at a time, and returns the rest.
    func finishAll(width: Int, until deadline: Deadline) async throws -> [PendingWork] {
        let entries: [AccountID: JournalEntry] = try await storage.journal.entries(onlyWithPendingWork: true)
        return try await withThrowingTaskGroup(of: [PendingWork].self) { group in
            var pending: [PendingWork] = []
            for (index, (account, entry)) in entries.sorted(by: { $0.key < $1.key }).enumerated() {
                if index >= width { pending += try await group.next() ?? [] }
                try Task.checkCancellation()
                if index >= width, deadline.hasPassed {
                    let late: any Error = StoreError.translate(deadline.missed(waitingFor: "other pending work"))
                    pending += entry.pendingKinds.map { PendingWork($0, of: account, because: late) }
                } else {
                    group.addTask { await finish(account) }
                }
            }
            for try await more in group { pending += more }
            try Task.checkCancellation()
            return pending.sorted { $0.account < $1.account }
        }
    }

    /// The pending work, none of which is tried.
    func listAll(because obstacle: StoreError) async throws -> [PendingWork] {
        try await storage.journal.entries(onlyWithPendingWork: true).sorted { $0.key < $1.key }.flatMap {
            account, entry in
            entry.pendingKinds.map { PendingWork($0, of: account, because: obstacle) }
        }
    }

    /// Does what can be done now for one account. Failures are not thrown but returned, as pending work.
    func finish(_ account: AccountID) async -> [PendingWork] {
        var pending: [PendingWork] = []
        let deadline: Deadline = Deadline(after: storage.timeout)
        do {
            // A migration carries the work along, and the target finishes it.
            guard try await storage.fence.bindingState() == nil else { return [] }
            guard var entry = try await storage.journal.entry(for: account) else { return [] }
            do {
                if entry.hasUntrackedRecords { entry = try await endUntrackedRecords(of: account) }
            } catch {
                // The store cannot be listed now, but the snapshots may still be within reach.
                pending.append(PendingWork(.deletion, of: account, because: error))
            }
            pending += await blankSnapshots(of: entry, account)
            // The latest comes first, because that is the one that a sign-out was about.
            for ended in entry.ended.reversed() {
                let open: [PendingWork.Kind] = [.revocation, .deletion].filter(ended.work.contains)
                if deadline.hasPassed, let stall = pending.last?.obstacle, stall.isStall {
                    pending += open.map { PendingWork($0, of: account, because: stall) }
                } else if !open.isEmpty {
                    pending += await clear(ended, of: account, waitingUntil: deadline)
                }
            }
            if entry.isRefreshing, let generation = entry.current {
                do {
                    try await Spool(of: account, generation, in: storage).adoptIfAbandoned()
                } catch {
                    pending.append(PendingWork(.adoption, of: account, because: error))
                }
            }
        } catch {
            pending.append(PendingWork(.deletion, of: account, because: error))
        }
        // Several generations may wait for the same thing, and a caller cannot tell them apart.
        return pending.reduce(into: []) { distinct, work in
            if !distinct.contains(where: { $0.kind == work.kind && $0.obstacle.code == work.obstacle.code }) {
                distinct.append(work)
            }
        }
    }

    /// Enters the records that the journal does not know of as ended.
    @discardableResult
    func endUntrackedRecords(of account: AccountID) async throws -> JournalEntry {
        let found: Set<Generation> = try await storage.storedGenerations(of: account)
        return try await storage.journal.update(account) {
            $0.endUntracked(among: found, revoking: revoker?.canRevoke == true, at: storage.now())
        }
    }

    private func blankSnapshots(of entry: JournalEntry, _ account: AccountID) async -> [PendingWork] {
        var pending: [PendingWork] = []
        for ended in entry.ended.reversed() where ended.work.contains(.snapshots) {
            do {
                try await storage.snapshots.blank(ownedBy: SnapshotOwner(ended.generation))
                try await storage.apply([.finish([.snapshots], of: ended.generation, account)])
            } catch {
                pending.append(PendingWork(.snapshots, of: account, because: error))
                if (error as? StoreError)?.code == .timedOut { break }
            }
        }
        return pending
    }

    /// Revokes and deletes an ended generation.
    private func clear(
        _ ended: JournalEntry.EndedGeneration, of account: AccountID, waitingUntil deadline: Deadline
    ) async -> [PendingWork] {
        let generation: Generation = ended.generation
        var open: [PendingWork.Kind] = [.revocation, .deletion].filter(ended.work.contains)
        do {
            // Rival clean-ups queue at the save lock, but a sign-in or an app's start does not wait for a revocation.
            let timeout: Duration = revoker == nil && open.contains(.revocation) ? .zero : deadline.remaining
            guard let turn = try await storage.journal.lock(generation.saveLock, waiting: timeout) else {
                throw StoreError(.conflict, "Another clean-up or a save is still running. This will be tried again.")
            }
            try await turn.releasing {
                // The work lock is only tried, because a refresh may be slow.
                guard let held = try await storage.journal.lock(generation.workLock, waiting: .zero) else {
                    if ended.isSigningIn { return }
                    throw StoreError(.conflict, "A refresh is still running. It will finish this.")
                }
                try await held.releasing {
                    // The lock was free, so a sign-in that is still staged has died. This keeps it from committing.
                    let entry: JournalEntry = try await storage.journal.update(account) { $0.abandonSignIn(generation) }
                    guard let ended = entry.ended(generation) else { return }
                    if ended.work.contains(.revocation),
                        case let records = try await recordsToRevoke(generation, of: account), !records.isEmpty
                    {
                        guard let revoker else { throw Revoker.absent }
                        try await revoker.revoke(records, of: account, endedAt: ended.since)
                    }
                    open = [.deletion]
                    try await storage.apply([
                        .delete(generation, of: account), .finish([.revocation, .deletion], of: generation, account),
                    ])
                }
            }
            return []
        } catch {
            return open.map { PendingWork($0, of: account, because: error) }
        }
    }

    private func recordsToRevoke(_ generation: Generation, of account: AccountID) async throws -> [IntactRecord] {
        // An app may sign in again with the very tokens it signed out with.
        var spared: [Secret] = []
        if let current = try await storage.currentGeneration(of: account),
            let record = try await storage.intactRecord(.session(account, current))
        {
            spared.append(record.content.session.credential)
        }
        var records: [IntactRecord] = []
        for id in [SecretID.spool(account, generation), .session(account, generation)] {
            guard let record = try await storage.intactRecord(id), !spared.contains(record.content.session.credential),
                (try? record.content.readNotes()) != nil
            else { continue }
            records.append(record)
            spared.append(record.content.session.credential)
        }
        return records
    }
}

extension JournalEntry {
    fileprivate var pendingKinds: [PendingWork.Kind] {
        [.snapshots, .revocation, .deletion].filter { kind in
            ended.contains { $0.work.contains(kind) } || (kind == .deletion && hasUntrackedRecords)
        } + (isRefreshing ? [.adoption] : [])
    }
}
