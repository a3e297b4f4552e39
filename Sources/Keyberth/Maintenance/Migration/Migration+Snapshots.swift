/// Snapshots move after the switch. The target's journal then vouches for each owner under the write lock, as at any
/// publish, and a migration that is abandoned leaves no copy that a sign-out would miss.
extension Migration {
    func moveSnapshots(_ report: inout MigrationReport) async throws {
        guard source.snapshotLocation != target.snapshotLocation else { return }
        var accounts: [Generation: AccountID] = [:]
        for (account, entry) in try await target.storage.journal.entries(onlyWithPendingWork: false) {
            if let generation = entry.current { accounts[generation] = account }
        }
        for widget in try await source.snapshots.widgets() {
            let name: String = "snapshot \(Text.quoted(widget.description))"
            let present: WidgetSnapshot? = try await target.intactSnapshot(widget)
            guard var snapshot = try await source.intactSnapshot(widget) else {
                report.skipped.append(SkippedItem(name, because: "It is damaged."))
                continue
            }
            if snapshot.revision > present?.revision ?? -1 {
                snapshot.owner = snapshot.owner.map { owner in
                    SnapshotOwner(owner.generation) {
                        [storage = target.storage, account = accounts[owner.generation]] in
                        guard let account else { return false }
                        return try await storage.journal.entry(for: account)?.current == owner.generation
                    }
                }
                if try await !publish(snapshot, to: widget) {
                    report.skipped.append(SkippedItem("attachments of the \(name)", because: "The target holds none."))
                }
            }
            // Each publish takes a new revision. So if the two are equal, the settings spell one store in two ways.
            let arrived: Int64? = try await target.intactSnapshot(widget)?.revision
            guard try await source.intactSnapshot(widget)?.revision != arrived else { continue }
            try await source.snapshots.remove(widget)
            report.snapshots += 1
        }
    }

    /// Returns false if the snapshot had to leave its attachments behind.
    private func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> Bool {
        do {
            try await target.snapshots.publish(snapshot, to: widget)
        } catch let error as StoreError where error.code == .signedOut {
            try await target.snapshots.publish(snapshot.blanked(), to: widget)
        } catch let error as StoreError where error.code == .unsupported && !snapshot.attachments.isEmpty {
            var bare: WidgetSnapshot = snapshot
            for name in snapshot.attachments.keys { bare.detach(name) }
            _ = try await publish(bare, to: widget)
            return false
        }
        return true
    }
}

extension OpenStores {
    fileprivate func intactSnapshot(_ widget: WidgetID) async throws -> WidgetSnapshot? {
        do {
            return try await snapshots.read(widget).get()
        } catch let error as StoreError where error.code == .damaged {
            return nil
        }
    }
}
