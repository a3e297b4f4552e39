import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Removes the items and browser sessions that have expired. One process at a time does, and the others pass.
///
/// It asks the index for each period from where the last sweep left off. Once a day it goes through the whole store,
/// for what an import, a wrong clock or release 1.0.0 has left behind that place.
package struct Sweeper {
    /// What the store remembers of the last sweep.
    private struct Progress: Equatable {
        static let id: SecretID = SecretID(reserved: "sweep", account: "progress")

        /// The first period that may hold anything.
        var period: Int
        /// Seconds since 1970.
        var walkedAt: Int
        var sweptAt: Int
    }

    static let lockName: String = "sweep"
    static let interval: Duration = .seconds(60)
    private static let periodsAtMost: Int = 1000

    private let storage: SessionStorage
    private var time: ConfirmedTime
    private var removed: Int = 0
    /// The earliest period in which something was left that is due by the clock.
    private var firstLeft: Int = .max

    package init(_ storage: SessionStorage) {
        self.storage = storage
        time = ConfirmedTime(in: storage)
    }

    /// Sweeps in the background, unless this process has lately. Call it after a write of something that expires.
    func startIfDue() {
        let isDue: Bool = storage.nextSweep.withLock { next in
            guard next.hasPassed else { return false }
            next = Deadline(after: Self.interval)
            return true
        }
        if isDue {
            storage.lifeCycle.start(isCancelledAtClosing: true) { [storage] in await Sweeper(storage).runUnattended() }
        }
    }

    /// Sweeps every minute, until the task is cancelled or the stores are closed.
    package func runUntilCancelled() async {
        while !storage.lifeCycle.isClosed {
            storage.nextSweep.withLock { $0 = Deadline(after: Self.interval * 2) }
            await runUnattended()
            guard (try? await Task.sleep(for: Self.interval)) != nil else { return }
        }
    }

    /// Returns how many it removed.
    func run(wholeStore: Bool = false, unlessRecent: Bool = false) async throws -> Int {
        var sweep: Sweeper = self
        try await sweep.runAlone(wholeStore: wholeStore, unlessRecent: unlessRecent)
        return sweep.removed
    }

    private mutating func runAlone(wholeStore: Bool, unlessRecent: Bool) async throws {
        let (storage, now): (SessionStorage, Date) = (self.storage, self.storage.now())
        // A migration takes everything along, and the target is swept in its turn.
        guard try await storage.fence.reading({ try await storage.fence.bindingState() }) == nil,
            let held = try await storage.journal.lock(Self.lockName, waiting: .zero)
        else { return }
        try await held.releasing {
            if let store = storage.indexed {
                await storage.blankSnapshots(ofEnded: try await BrowserOwner.allEnded(in: store))
            }
            guard !wholeStore else { return try await walk() }
            let last: Progress? = try await progress()
            if unlessRecent, let last, (0..<45).contains(now.wholeSeconds - last.sweptAt) { return }
            var next: Progress = Progress(period: 0, walkedAt: now.wholeSeconds, sweptAt: now.wholeSeconds)
            if let store = storage.indexed, let last, (0..<86_400).contains(now.wholeSeconds - last.walkedAt),
                (0...Self.periodsAtMost).contains(now.expiryPeriod - last.period)
            {
                for period in last.period...now.expiryPeriod { try await sweep(period, in: store) }
                next.walkedAt = last.walkedAt
            } else {
                try await storage.indexed?.indexOlderItems()
                try await walk()
            }
            // Replicas' clocks differ a little, so the period before this one is looked at again.
            next.period = max(1, min(firstLeft, now.expiryPeriod - 1))
            try await EventTrimming(storage).run()
            if next != last { try await write(next) }
        }
    }

    private func runUnattended() async {
        await storage.probe.unattended(.sweep) { try await Sweeper(storage).run(unlessRecent: true) }
    }

    private mutating func sweep(_ period: Int, in store: any IndexedStore) async throws {
        try await Page.forEach(
            { try await store.records(expiringIn: period, after: $0) }, visit: { try await remove($0, from: store) })
    }

    private mutating func walk() async throws {
        try await walk(storage.store)
        for group in storage.groupStores {
            // Another app may have changed its key.
            do { try await walk(group) } catch let error as StoreError { storage.probe.note(error, of: .sweep) }
        }
    }

    private mutating func walk(_ store: any SecretStore) async throws {
        let indexed: (any IndexedStore)? = store as? any IndexedStore
        for category: SecretID.Category in indexed == nil ? [.item] : [.item, .browser] {
            try await startingOverAtRekey {
                try await Page.forEach(
                    { try await store.list(ListSelection(category), after: $0, limit: indexed.map { _ in 100 }) },
                    visit: { [storage] page in
                        let due: [SecretID] = page.filter { $0.details.hasExpired(at: storage.now()) }.map(\.id)
                        if let indexed { return try await remove(indexed.records(due), from: indexed) }
                        for id in due { try await remove(id, from: store) }
                    })
            }
        }
    }

    private mutating func remove(_ records: [IndexedRecord], from store: any IndexedStore) async throws {
        var due: [(record: IndexedRecord, session: BrowserRecord?)] = []
        for record in records where record.id.ownerGeneration == nil {
            let session: BrowserRecord? = record.id.isBrowserSession ? try? BrowserRecord(record) : nil
            guard let expiry = record.details.expiresAt else { continue }
            if try await isOver(expiry) {
                due.append((record, session))
            } else if let session, session.ownsSnapshots, expiry <= storage.now() {
                try await blankSnapshots(of: session)
            }
        }
        // One that was renewed meanwhile refuses the commit, and the others then go one by one.
        guard try await !commit(due[...], to: store) else { return }
        for index in due.indices where try await !commit(due[index...index], to: store) {
            firstLeft = min(firstLeft, due[index].record.details.expiresAt?.expiryPeriod ?? .max)
        }
    }

    private mutating func commit(
        _ due: ArraySlice<(record: IndexedRecord, session: BrowserRecord?)>, to store: any IndexedStore
    )
        async throws -> Bool
    {
        var batch: BrowserBatch = BrowserBatch()
        for (record, session) in due {
            if let session {
                batch.end(session, as: .expired, ifUnchanged: true)
            } else {
                batch.add(StoreBatch.Record(removing: record.id, expecting: record.version))
            }
        }
        guard try await storage.apply(batch, to: store) else { return false }
        removed += due.count { $0.session != nil || !$0.record.id.isReserved }
        return true
    }

    private mutating func remove(_ id: SecretID, from store: any SecretStore) async throws {
        guard let stored = try await store.intact(id), let expiry = stored.details.expiresAt,
            try await isOver(expiry)
        else { return }
        do {
            try await store.remove(id, expecting: stored.version)
            removed += 1
        } catch let error as StoreError where error.code == .conflict {
            // It has just been saved anew.
        }
    }

    /// This need not wait until the clock can be trusted: if it was wrong, the next publish mends it.
    private func blankSnapshots(of session: BrowserRecord) async throws {
        guard await storage.ownSnapshots?.blanks(for: session.device.generation)?.isEmpty != true else { return }
        try await storage.snapshots.blank(ownedBy: SnapshotOwner(session.device.generation))
    }

    /// However short a session is, one clock that has jumped must not end everybody's.
    private mutating func isOver(_ expiry: Date) async throws -> Bool {
        if try await time.hasPassed(expiry.timeIntervalSince1970, writtenAt: nil) { return true }
        firstLeft = min(firstLeft, expiry.expiryPeriod)
        return false
    }

    private func progress() async throws -> Progress? {
        guard let stored = try await storage.store.intact(Progress.id),
            let json = try? JSON(parsing: stored.value.revealBytes(), of: "sweep"),
            let period = json["period"]?.integer,
            let walkedAt = json["walkedAt"]?.integer, let sweptAt = json["sweptAt"]?.integer,
            min(period, walkedAt, sweptAt) >= 0
        else { return nil }
        return Progress(period: period, walkedAt: walkedAt, sweptAt: sweptAt)
    }

    private func write(_ progress: Progress) async throws {
        let json: JSON = JSON([
            "period": JSON(progress.period), "walkedAt": JSON(progress.walkedAt), "sweptAt": JSON(progress.sweptAt),
        ])
        try await storage.store.write(
            Secret(bytes: json.bytes), to: Progress.id, details: storage.details, expecting: nil)
    }
}
