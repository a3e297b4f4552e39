/// Snapshots move after the switch. The target's journal then vouches for each owner under the write lock, as at any
/// publish, and a migration that is abandoned leaves no copy that a sign-out would miss.
extension Migration {
    /// A file is written once for each page, so a page is long, unless its snapshots are large.
    private static let snapshotsPerPage: Int = 4000
    private static let bytesAtOnce: Int = 4 << 20

    func moveSnapshots(_ report: inout MigrationReport) async throws {
        guard source.snapshotLocation != target.snapshotLocation else { return }
        let accounts: AccountLookup = try await AccountLookup(in: target.storage)
        try await Page.forEach(
            { try await source.snapshots.widgets(after: $0, limit: Self.snapshotsPerPage) },
            visit: {
                page in
                var (readable, newer, size): ([WidgetID], [WidgetID: WidgetSnapshot], Int) = ([], [:], 0)
                for widget in page {
                    let present: WidgetSnapshot? = try await target.intactSnapshot(widget)
                    guard var snapshot = try await source.intactSnapshot(widget) else {
                        report.skipped.append(SkippedItem(Self.name(of: widget), because: "It is damaged."))
                        continue
                    }
                    readable.append(widget)
                    guard snapshot.revision > present?.revision ?? -1 else { continue }
                    snapshot.originalRevision = snapshot.revision
                    if let generation = snapshot.owner?.generation {
                        snapshot.owner = try await accounts.owner(generation)
                        if snapshot.owner == nil { snapshot = snapshot.blankedCopy }
                    }
                    newer[widget] = snapshot
                    size += snapshot.content.count
                    guard size >= Self.bytesAtOnce else { continue }
                    try await publish(exchange(&newer, with: [:]), &report)
                    size = 0
                }
                try await publish(newer, &report)
                var moved: [WidgetID: WidgetSnapshot?] = [:]
                for widget in readable {
                    // Each publish takes a new revision. So if the two are equal, the settings spell one store in two ways.
                    let arrived: Int64? = try await target.intactSnapshot(widget)?.revision
                    if try await source.intactSnapshot(widget)?.revision != arrived {
                        moved.updateValue(nil, forKey: widget)
                    }
                }
                if !moved.isEmpty { try await source.snapshots.replace(moved) }
                report.snapshots += moved.count
            })
    }

    private static func name(of widget: WidgetID) -> String { "snapshot \(Text.quoted(widget.description))" }

    private func publish(_ snapshots: [WidgetID: WidgetSnapshot], _ report: inout MigrationReport) async throws {
        do {
            if !snapshots.isEmpty { try await target.snapshots.replace(snapshots) }
        } catch let error as StoreError where error.code == .signedOut || error.code == .unsupported {
            for (widget, snapshot) in snapshots.sorted(by: { $0.key < $1.key })
            where try await !publish(snapshot, to: widget) {
                report.skipped.append(
                    SkippedItem("attachments of the \(Self.name(of: widget))", because: "The target holds none."))
            }
        }
    }

    /// Returns false if the snapshot had to leave its attachments behind.
    private func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> Bool {
        do {
            try await target.snapshots.publish(snapshot, to: widget)
        } catch let error as StoreError where error.code == .signedOut {
            try await target.snapshots.publish(snapshot.blankedCopy, to: widget)
        } catch let error as StoreError where error.code == .unsupported && !snapshot.attachments.isEmpty {
            var bare: WidgetSnapshot = snapshot
            for name in snapshot.attachments.keys { bare.detach(name) }
            _ = try await publish(bare, to: widget)
            return false
        }
        return true
    }
}

extension WidgetSnapshot {
    fileprivate var blankedCopy: WidgetSnapshot {
        var blank: WidgetSnapshot = blanked()
        blank.originalRevision = originalRevision
        return blank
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
