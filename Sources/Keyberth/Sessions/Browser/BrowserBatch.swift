/// The changes to browser sessions that go in one commit.
struct BrowserBatch {
    private(set) var batch: StoreBatch = StoreBatch()
    /// Those whose snapshots are to be blanked afterwards.
    private(set) var endedOwners: [Generation] = []

    mutating func add(_ change: StoreBatch.Record) { batch.records.append(change) }

    mutating func begin(_ record: BrowserRecord, with content: Secret) {
        add(record.writing(content))
        log(.signedIn, of: record)
    }

    mutating func end(_ record: BrowserRecord, as kind: SessionEvent.Kind, ifUnchanged: Bool) {
        add(record.removal(ifUnchanged: ifUnchanged))
        if record.ownsSnapshots { end(owner: record.device.generation) }
        log(kind, of: record)
    }

    mutating func end(owner: Generation, of account: AccountID? = nil) {
        add(BrowserOwner.ending(owner, of: account))
        endedOwners.append(owner)
    }

    private mutating func log(_ kind: SessionEvent.Kind, of record: BrowserRecord) {
        guard let account = record.account else { return }
        batch.events.append(SessionEvent(kind: kind, account: account, device: record.device))
    }
}

extension SessionStorage {
    /// Returns false if a rival was first.
    func apply(_ changes: BrowserBatch, to store: any IndexedStore) async throws -> Bool {
        guard !changes.batch.records.isEmpty else { return true }
        guard try await applyBeforeAnyMigration(changes.batch, to: store) else { return false }
        await backendRecord.noteContent(of: store)
        await blankSnapshots(ofEnded: changes.endedOwners)
        return true
    }

    /// A sign-in that is copied and then told `migrated` would leave the browser with a dead id. Where a migration waits
    /// for the holders of locks, a commit under one is sure to be copied, and needs no look at the fence afterwards.
    private func applyBeforeAnyMigration(_ batch: StoreBatch, to store: any IndexedStore) async throws -> Bool {
        guard let locks = store.drainableLocks else { return try await fence.writing { try await store.apply(batch) } }
        while true {
            let isApplied: Bool? = try await locks.withLock(
                "commit:\(Generation())", waiting: timeout, for: "the journal"
            ) {
                try await fence.state() == nil ? try await store.apply(batch) : nil
            }
            if let isApplied { return isApplied }
            try await fence.waitUntilWritable()
        }
    }

    /// Blanks the owners' snapshots and forgets them. What fails is left to the next sweep or opening.
    /// Returns false if any did.
    @discardableResult
    func blankSnapshots(ofEnded owners: [Generation]) async -> Bool {
        guard let store = indexed else { return true }
        var isDone: Bool = true
        for owner in owners {
            let removal: StoreBatch.Record = StoreBatch.Record(removing: .browserOwner(owner))
            do {
                if let own = ownSnapshots, let blanks = await own.blanks(for: owner),
                    try await own.commit(StoreBatch(records: blanks + [removal]), to: store)
                {
                    await own.blankLatecomers(of: owner)
                    continue
                }
                try await snapshots.blank(ownedBy: SnapshotOwner(owner))
                _ = try await store.apply(StoreBatch(records: [removal]))
            } catch {
                probe.note(error, of: .cleanUp)
                isDone = false
                if (error as? StoreError)?.isStall != false { break }
            }
        }
        return isDone
    }
}
