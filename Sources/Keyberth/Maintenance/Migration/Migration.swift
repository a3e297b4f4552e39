/// One run of a migration. The fences in the two journals say how far earlier runs came.
///
/// Until the source's fence says `moved`, the source is the truth and a run starts over, skipping what is equal.
/// From then on the target is, and a run only tidies up.
struct Migration: Sendable {
    let source: OpenStores
    let target: OpenStores
    let options: MigrationOptions
    let progress: @Sendable (MigrationStage, WorkProgress) -> Void

    /// The source's stores whose listings say what is copied. A report names each but the sessions' own by its `place`.
    var copiedStores: [(place: String, store: any SecretStore)] {
        var stores: [(place: String, store: any SecretStore)] = [("", source.storage.store)]
        if source.snapshotLocation != target.snapshotLocation, let store = source.separateSnapshotStore {
            stores.append((" among the snapshots", store))
        }
        for (name, group) in source.groups.sorted(by: { $0.key < $1.key }) where target.groups[name] != nil {
            stores.append((" in the group \(Text.quoted(name))", group.store))
        }
        return stores
    }

    func run() async throws -> MigrationReport {
        try await Self.unlock(source, with: options.sourcePassphrase)
        // A target that this run had to make would then pass for the one that the data went to.
        if case .moved(let backend) = try await source.storage.fence.state(ifDamaged: nil),
            target.storage.store is any KeySlotStore, await target.isUnmade
        {
            throw Self.movedElsewhere(backend)
        }
        let keys: KeyAdministration = KeyAdministration(target)
        if keys.acceptsPIN || (keys.usesPassphrase && options.targetPassphrase != nil) {
            // A new store takes the place that another of its backend has among the unlocked keys.
            if try await keys.initialize(passphrase: options.targetPassphrase) {
                try await Self.unlock(source, with: options.sourcePassphrase)
            }
        }
        try await Self.unlock(target, with: options.targetPassphrase)
        return try await withLock(of: source) {
            var report: MigrationReport = MigrationReport()
            let ticket: MigrationTicket? = try await withLock(of: target) {
                guard let ticket = try await switchOver() else { return nil }
                if try await target.storage.fence.state() == .incoming {
                    try await copySharedGroups(with: ticket, &report)
                }
                try await carryLockOver()
                try await target.storage.fence.move(from: .incoming, to: nil)
                return ticket
            }
            if let ticket { try await tidyUp(with: ticket, &report) }
            try await MigrationNote(source.context).remove()
            try await lockSource()
            report.wasAlreadyDone = ticket == nil
            return report
        }
    }

    /// Brings the source's fence to `moved`. Returns nil if an earlier run left nothing to do.
    private func switchOver() async throws -> MigrationTicket? {
        switch try await source.storage.fence.state(ifDamaged: nil) {
        case .moved(let backend):
            return try await ticketOfEarlierRun(to: backend)
        case .incoming:
            throw StoreError(
                .migrated, "A migration into \(source.configuration.sessions) is unfinished. Run that one again first.")
        case nil, .frozen:
            return try await copyAndCommit()
        }
    }

    private func copyAndCommit() async throws -> MigrationTicket {
        let admission: Admission = Admission(target: target.storage, includesDeviceOnly: options.includesDeviceOnly)
        let ticket: MigrationTicket = MigrationTicket(
            includesDeviceOnly: options.includesDeviceOnly, residents: try await checkBeforeStarting(admission))
        try await MigrationNote(source.context).write(source: source.configuration)
        // First, because a source that is still to be made would pass for a wrong database once the target is.
        try await ticket.write(to: source, as: .source)
        try await MigrationTicket.setAside(in: target)
        try await ticket.write(to: target, as: .target)
        try await target.storage.fence.set(.incoming)
        let fence: MigrationFence = source.storage.fence
        do {
            let mirroring: Mirroring = Mirroring(
                source: source.storage, admission: admission, ticket: ticket, progress: progress)
            if let live = try await LiveCopy(mirroring) {
                try await live.copy()
                try await live.catchUpAndFreeze()
            } else {
                try await fence.set(.frozen)
                try await mirroring.run()
            }
            try await checkSharedGroupsAreUnlocked()
            // A store that no other machine shares never looks for their sign-outs.
            if target.storage.localSnapshots == nil, source.snapshotLocation == target.snapshotLocation {
                try await LocalCleanup(source.storage).blankAllSnapshotsEndedElsewhere()
            }
            let moved: MigrationFence.State = .moved(to: target.configuration.sessions.location.backend)
            guard try await fence.move(from: .frozen, to: moved) == moved else {
                throw StoreError(.conflict, "The migration lost its lock on the source, and stopped. Run it again.")
            }
            return ticket
        } catch {
            // In a task of its own, because this one may be cancelled.
            _ = try? await Task { try await fence.move(from: .frozen, to: nil) }.value
            throw error
        }
    }

    /// Each backend has its own lock. One that came while the data was copied must not be lifted by the switch.
    private func carryLockOver() async throws {
        switch try await Locking(source).state() {
        case .unlocked: return
        case .locked: try await Locking(target).lock()
        default: try await Locking(target).lockAll()
        }
    }

    /// No later lock would reach the source, whose keys open what has stayed behind and every older copy of it.
    private func lockSource() async throws {
        let backend: String = source.configuration.sessions.location.backend
        // The stores of one backend share their lock.
        guard ![target.configuration.sessions.location, target.snapshotLocation].map(\.backend).contains(backend),
            let store = source.storage.store as? any PassphraseStore, store.usesPassphrase
        else { return }
        try await store.withdrawKeys()
    }

    private func ticketOfEarlierRun(to backend: String) async throws -> MigrationTicket? {
        let issued: MigrationTicket? = try await MigrationTicket(in: source, as: .source)
        if let issued, try await issued.place(in: target) != nil { return issued }
        if issued == nil, backend == target.configuration.sessions.location.backend,
            try await target.storage.fence.state() == nil, try await mayHaveGoneToTarget()
        {
            return nil
        }
        throw Self.movedElsewhere(backend)
    }

    /// A finished migration leaves only the name of the backend, and this machine's record if it ran here.
    private func mayHaveGoneToTarget() async throws -> Bool {
        if await target.isUnmade { return false }
        if try await target.backendRecord.read()?.namesSameStore(as: target.configuration.sessions) == true {
            return true
        }
        do {
            if case .postpone = try await target.conflictingBackend(passphrase: options.targetPassphrase) {
                return false
            }
        } catch let error as StoreError where error.code == .configuration {
            return false
        }
        return try await StoreContents(of: target, withGroups: false).wasUsed
    }

    private static func movedElsewhere(_ backend: String) -> StoreError {
        StoreError(
            .migrated,
            "The data has moved to the backend \(Text.quoted(backend)) already, and this target is not where it went. "
                + "Give the configuration of that migration, as the target to finish it or as the source to move on.")
    }

    static func unlock(_ stores: OpenStores, with passphrase: Secret?) async throws {
        for case let store as any PassphraseStore in stores.secretStores where store.usesPassphrase {
            guard let passphrase, try await store.lockState() != .unlocked else { continue }
            try await store.unlock(UnlockRequest(passphrase: passphrase, reach: .thisProcess))
        }
        try await Locking(stores).requireUnlocked()
    }

    private func withLock<Value>(of stores: OpenStores, _ body: () async throws -> Value) async throws -> Value {
        try await stores.storage.journal.withLock(
            MigrationFence.lockName, waiting: stores.storage.timeout, for: "another migration to finish", body)
    }
}
