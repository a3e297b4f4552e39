import FoundationEssentials
import KeyberthSystem

extension SessionLedger {
    /// Does what can be done by the deadline for every account, `width` at a time, and returns the rest.
    func finishWork(revoker: Revoker?, width: Int, until deadline: Deadline) async throws -> [PendingWork] {
        let entries: [AccountID: JournalEntry] = try await journal.entries(onlyWithPendingWork: true)
        return try await withThrowingTaskGroup(of: [PendingWork].self) { group in
            var pending: [PendingWork] = []
            for (index, (account, entry)) in entries.sorted(by: { $0.key < $1.key }).enumerated() {
                if index >= width { pending += try await group.next() ?? [] }
                try Task.checkCancellation()
                if index >= width, deadline.hasPassed {
                    let late: any Error = StoreError.translate(deadline.missed(waitingFor: "other pending work"))
                    pending += entry.pendingKinds.map { PendingWork($0, of: account, because: late) }
                } else {
                    group.addTask { await finishWork(for: account, revoker: revoker) }
                }
            }
            for try await more in group { pending += more }
            try Task.checkCancellation()
            return pending.sorted { $0.account < $1.account }
        }
    }

    /// Does what can be done now for one account. Failures are not thrown but returned, as pending work.
    func finishWork(for account: AccountID, revoker: Revoker?) async -> [PendingWork] {
        var pending: [PendingWork] = []
        let deadline: Deadline = Deadline(after: timeout)
        do {
            // A migration carries the work along, and the target finishes it.
            guard try await fence.state() == nil else { return [] }
            guard var entry = try await journal.entry(for: account) else { return [] }
            do {
                if entry.hasStrays { entry = try await adoptStrays(of: account, revoking: revoker?.canRevoke == true) }
            } catch {
                // The store cannot be listed now, but the snapshots may still be within reach.
                pending.append(PendingWork(.deletion, of: account, because: error))
            }
            pending += await blankSnapshots(of: entry, account)
            // The latest comes first, because that is the one that a sign-out was about.
            for leftover in entry.leftovers.reversed() {
                let open: [PendingWork.Kind] = [.revocation, .deletion].filter(leftover.work.contains)
                if deadline.hasPassed, let stall = pending.last?.obstacle, stall.isStall {
                    pending += open.map { PendingWork($0, of: account, because: stall) }
                } else if !open.isEmpty {
                    pending += await clear(leftover, of: account, revoker: revoker, waitingUntil: deadline)
                }
            }
            if entry.isRefreshing, let generation = entry.current {
                pending += await settleAbandonedRefresh(of: account, generation)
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

    /// Enters the records that the journal does not know of as leftovers.
    @discardableResult
    func adoptStrays(of account: AccountID, revoking: Bool) async throws -> JournalEntry {
        let found: Set<Generation> = try await generations(of: account)
        return try await journal.update(account) { $0.adoptStrays(found, revoking: revoking, at: now()) }
    }

    private func blankSnapshots(of entry: JournalEntry, _ account: AccountID) async -> [PendingWork] {
        var pending: [PendingWork] = []
        for leftover in entry.leftovers.reversed() where leftover.work.contains(.snapshots) {
            do {
                try await snapshots.blank(ownedBy: SnapshotOwner(leftover.generation))
                try await journal.update(account) { $0.finish([.snapshots], of: leftover.generation) }
            } catch {
                pending.append(PendingWork(.snapshots, of: account, because: error))
                if (error as? StoreError)?.code == .timedOut { break }
            }
        }
        return pending
    }

    /// Revokes and deletes an ended generation.
    private func clear(
        _ leftover: JournalEntry.Leftover, of account: AccountID, revoker: Revoker?, waitingUntil deadline: Deadline
    ) async -> [PendingWork] {
        let generation: Generation = leftover.generation
        var open: [PendingWork.Kind] = [.revocation, .deletion].filter(leftover.work.contains)
        do {
            // Rival clean-ups queue at the save lock, but a sign-in or an app's start does not wait for a revocation.
            let patience: Duration = revoker == nil && open.contains(.revocation) ? .zero : deadline.remaining
            guard let turn = try await journal.lock(generation.saveLock, waiting: patience) else {
                throw StoreError(.conflict, "Another clean-up or a save is still running. This will be tried again.")
            }
            try await turn.releasing {
                // The work lock is only tried, because a refresh may be slow.
                guard let held = try await journal.lock(generation.workLock, waiting: .zero) else {
                    if leftover.isSigningIn { return }
                    throw StoreError(.conflict, "A refresh is still running. It will finish this.")
                }
                try await held.releasing {
                    // The lock was free, so a sign-in that is still staged has died. This keeps it from committing.
                    let entry: JournalEntry = try await journal.update(account) { $0.finish([], of: generation) }
                    guard let leftover = entry.leftover(generation) else { return }
                    if leftover.work.contains(.revocation),
                        case let records = try await recordsToRevoke(generation, of: account), !records.isEmpty
                    {
                        guard let revoker else { throw Revoker.absent }
                        try await revoker.revoke(records, of: account, endedAt: leftover.since)
                    }
                    open = [.deletion]
                    try await delete(generation, of: account)
                    try await journal.update(account) { $0.finish([.revocation, .deletion], of: generation) }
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
        if let current = try await current(of: account), let record = try await intactRecord(.session(account, current))
        {
            spared.append(record.content.session.credential)
        }
        var records: [IntactRecord] = []
        for id in [SecretID.spool(account, generation), .session(account, generation)] {
            guard let record = try await intactRecord(id), !spared.contains(record.content.session.credential),
                (try? record.content.readNotes()) != nil
            else { continue }
            records.append(record)
            spared.append(record.content.session.credential)
        }
        return records
    }

    private func delete(_ generation: Generation, of account: AccountID) async throws {
        try await store.remove(.spool(account, generation), expecting: nil)
        try await store.remove(.session(account, generation), expecting: nil)
        // A locked keyring only promises to remove them. Listing throws until it has.
        guard try await !generations(of: account).contains(generation) else {
            throw StoreError(.conflict, "The store still lists the session after removing it. It will be tried again.")
        }
    }
}

extension JournalEntry {
    fileprivate var pendingKinds: [PendingWork.Kind] {
        [.snapshots, .revocation, .deletion].filter { kind in
            leftovers.contains { $0.work.contains(kind) } || (kind == .deletion && hasStrays)
        } + (isRefreshing ? [.adoption] : [])
    }
}

extension StoreError {
    /// Whether the next call would most likely wait in vain too.
    var isStall: Bool { code == .timedOut || code == .unreachable }
}
