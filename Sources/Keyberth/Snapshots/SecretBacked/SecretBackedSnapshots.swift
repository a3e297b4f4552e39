import KeyberthSystem

/// Snapshots on top of any secret store.
///
/// A publish and a blanking keep out of each other's way by one lock. In a store with an index, a publish needs none:
/// its commit renews the owner's journal entry, so either it or a sign-out's commit is refused and starts again.
struct SecretBackedSnapshots: WidgetSnapshotStore {
    let records: SnapshotRecords
    let indexed: (any IndexedStore)?
    let locks: any NamedLocks
    /// The app's hook for a widget that was blanked.
    let reload: (@Sendable (WidgetID) -> Void)?
    let watchers: WidgetWatchers

    init(store: any SecretStore, context: BackendContext, holdsSessions: Bool, reload: (@Sendable (WidgetID) -> Void)?)
    {
        records = SnapshotRecords(store: store, context: context, holdsSessions: holdsSessions)
        indexed = store as? any IndexedStore
        locks = (store as? any JournalingStore)?.journal ?? LockFile("\(records.folder)/locks")
        watchers = WidgetWatchers(records)
        self.reload = reload
    }

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await records.read(widget) }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        if let indexed, let published = try await publishWithoutLock(snapshot, to: widget, in: indexed) {
            return published
        }
        return try await changing {
            while true {
                let previous: (snapshot: WidgetSnapshot?, version: SecretVersion)? = try await records.readable(widget)
                let next: WidgetSnapshot = try await snapshot.succeeding(previous?.snapshot)
                guard try await records.write(next, to: widget, over: previous?.version) else { continue }
                // A sign-out may have slipped in: one in a single commit takes no lock, and a lock can be lost.
                guard let owner = snapshot.owner, next.owner == owner, try await hasEnded(owner) else { return next }
                try await blank(widget, ownedBy: next.owner)
                throw WidgetSnapshot.ownerHasEnded
            }
        }
    }

    func remove(_ widget: WidgetID) async throws {
        let remove: () async throws -> Void = { try await records.store.remove(.snapshot(widget), expecting: nil) }
        if indexed == nil { try await changing(remove) } else { try await records.signalling(remove) }
    }

    func replace(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws {
        _ = try await snapshots.concurrentMap(width: indexed == nil ? 1 : 32) { widget, snapshot in
            if let snapshot { _ = try await publish(snapshot, to: widget) } else { try await remove(widget) }
        }
    }

    func widgets() async throws -> [WidgetID] {
        Set(try await Page.all { try await records.widgets(after: $0, limit: nil) }).sorted()
    }

    func widgets(after cursor: PageCursor?, limit: Int) async throws -> Page<WidgetID> {
        try await records.widgets(after: cursor, limit: limit)
    }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        watchers.changes(of: widget)
    }

    func changing<Value>(_ body: () async throws -> Value) async throws -> Value {
        try await locks.withLock("snapshots", waiting: records.timeout, for: "another process to finish its snapshot") {
            try await records.signalling(body)
        }
    }

    /// It renews the owner's entry first, which makes a sign-out that is under way look for snapshots again.
    private func hasEnded(_ owner: SnapshotOwner) async throws -> Bool {
        if let indexed, let account = owner.account, records.owners != nil,
            case let state = try await indexed.state(of: account), state.entry?.current == owner.generation
        {
            // If this is refused, a rival has renewed the entry or ended the session.
            _ = try await indexed.apply(
                StoreBatch(entries: [StoreBatch.Entry(state.entry, for: account, expecting: state.version)]))
        }
        return try await owner.isCurrent?() == false
    }

    /// Returns nil if the old snapshot cannot be read, or the owner is not plainly signed in to this store.
    private func publishWithoutLock(_ snapshot: WidgetSnapshot, to widget: WidgetID, in store: any IndexedStore)
        async throws -> WidgetSnapshot?
    {
        while let previous = try await records.readable(widget) {
            var (batch, checked): (StoreBatch, WidgetSnapshot) = (StoreBatch(), snapshot)
            if let owner = snapshot.owner, owner.isBrowser {
                guard records.owners != nil, let record = try await BrowserOwner(owner.generation, in: store),
                    !record.hasEnded
                else { return nil }
                batch.records = [record.renewal]
            } else if let owner = snapshot.owner, owner.isCurrent != nil {
                guard let account = owner.account, records.owners != nil,
                    case let state = try await store.state(of: account), state.storeEntry == nil,
                    state.entry?.current == owner.generation
                else { return nil }
                batch.entries = [StoreBatch.Entry(state.entry, for: account, expecting: state.version)]
                checked.owner = SnapshotOwner(owner.generation) { true }
            }
            let next: WidgetSnapshot = try await checked.succeeding(previous.snapshot)
            batch.records.append(records.change(to: next, of: widget, over: previous.version))
            if try await records.signalling({ try await store.apply(batch) }) { return next }
            try Task.checkCancellation()
        }
        return nil
    }
}
