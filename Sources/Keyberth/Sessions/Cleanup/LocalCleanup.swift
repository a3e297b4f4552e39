import KeyberthSystem

/// The clean-up that needs no token server, which any process does when it opens or unlocks the stores.
struct LocalCleanup: Sendable {
    /// Returns false at the first sign that the store is not answering.
    private typealias Step = @Sendable () async -> Bool

    private static let budget: Duration = .milliseconds(300)
    /// So many are done however long they take, so that a slow machine gets somewhere too.
    private static let fewestSteps: Int = 3

    private let storage: SessionStorage

    init(_ storage: SessionStorage) { self.storage = storage }

    /// Finishes what a crash, a lock or another machine left over. What does not fit in a moment goes on in the
    /// background, for as long as the process lives.
    func finishBriefly() async {
        let deadline: Deadline = Deadline(after: Self.budget)
        var steps: ArraySlice<Step> = await localSteps()[...]
        while steps.startIndex < Self.fewestSteps || !deadline.hasPassed {
            guard let step = steps.popFirst(), await step() else { return }
        }
        if !steps.isEmpty { storage.lifeCycle.start(isCancelledAtClosing: true) { [steps] in await Self.run(steps) } }
    }

    /// The same with no budget.
    func finishAll() async { await Self.run(await localSteps()[...]) }

    /// Only what the store's own journal asks for. Before a migration, this machine's snapshots are another store's.
    func finishAccounts() async { await Self.run((await accountSteps() ?? []).map(\.step)[...]) }

    /// Blanks this machine's snapshots of the sessions that another machine ended.
    func blankSnapshotsEndedElsewhere(until deadline: Deadline) async {
        for step in await snapshotSteps() {
            guard await step(), !deadline.hasPassed, !Task.isCancelled else { return }
        }
    }

    /// The same for the last time, so it throws if one is out of reach. A damaged snapshot shows nothing.
    func blankAllSnapshotsEndedElsewhere() async throws {
        guard let (local, owners) = storage.localSnapshots else { return }
        let pass: OwnerLookup.Pass = OwnerLookup.Pass(owners)
        var widgets: [WidgetID] = []
        do { widgets = try await local.widgets() } catch let error as StoreError where error.code == .damaged {}
        for widget in widgets {
            do { try await blankIfEnded(widget, in: local, pass) } catch let error as StoreError
                where error.code == .damaged
            {}
        }
    }

    private static func run(_ steps: ArraySlice<Step>) async {
        for step in steps {
            guard !Task.isCancelled, await step() else { return }
        }
    }

    /// What a user can see comes first.
    private func localSteps() async -> [Step] {
        guard let accounts = await accountSteps() else { return [] }
        return accounts.filter(\.isVisible).map(\.step) + (await browserSteps()) + (await snapshotSteps())
            + accounts.filter { !$0.isVisible }.map(\.step)
    }

    /// Nil if the journal cannot be read.
    private func accountSteps() async -> [(isVisible: Bool, step: Step)]? {
        guard let entries = try? await storage.journal.entries(onlyWithPendingWork: true) else { return nil }
        return entries.sorted { $0.key < $1.key }.filter { !$0.value.awaitsOnlyRevocation }.map { account, entry in
            let step: Step = {
                let pending: [PendingWork] = await Cleanup(storage).finish(account)
                storage.report(pending.filter { $0.obstacle != Revoker.absent })
                return !pending.contains(where: \.obstacle.isStall)
            }
            return (entry.hidesSnapshots, step)
        }
    }

    private func browserSteps() async -> [Step] {
        guard let store = storage.indexed, let owners = try? await BrowserOwner.allEnded(in: store), !owners.isEmpty,
            (try? await storage.fence.bindingState() == nil) == true
        else { return [] }
        return owners.map { owner in { await storage.blankSnapshots(ofEnded: [owner]) } }
    }

    /// In no fixed order, so that a row of short-lived processes gets to them all.
    private func snapshotSteps() async -> [Step] {
        guard let (local, owners) = storage.localSnapshots, let widgets = try? await local.widgets() else { return [] }
        let pass: OwnerLookup.Pass = OwnerLookup.Pass(owners)
        return widgets.shuffled().map { widget in
            {
                do {
                    try await blankIfEnded(widget, in: local, pass)
                    return true
                } catch {
                    storage.probe.note(error, of: .cleanUp)
                    return (error as? StoreError)?.code == .damaged
                }
            }
        }
    }

    private func blankIfEnded(_ widget: WidgetID, in local: any WidgetSnapshotStore, _ pass: OwnerLookup.Pass)
        async throws
    {
        guard let owner = try await local.read(widget).get()?.owner,
            try await storage.fence.reading({ try await pass.hasEnded(owner) })
        else { return }
        try await storage.snapshots.blank(ownedBy: SnapshotOwner(owner.generation))
    }
}

extension JournalEntry {
    fileprivate var awaitsOnlyRevocation: Bool {
        !hasUntrackedRecords && !isRefreshing && ended.allSatisfy { $0.work == [.revocation, .deletion] }
    }
}
