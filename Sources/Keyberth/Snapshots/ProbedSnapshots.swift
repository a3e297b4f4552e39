/// Reports another store's operations to the diagnostics hook.
struct ProbedSnapshots: WidgetSnapshotStore {
    let base: any WidgetSnapshotStore
    let probe: Probe
    let protection: Protection?

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> {
        try await probe.read(.readSnapshot, protection: { _ in protection }, { try await base.read(widget) })
    }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await probe.measure(.publishSnapshot, protection: protection) {
            try await base.publish(snapshot, to: widget)
        }
    }

    func remove(_ widget: WidgetID) async throws {
        try await probe.measure(.removeSnapshot, protection: protection) { try await base.remove(widget) }
    }

    func blank(ownedBy owner: SnapshotOwner) async throws { try await base.blank(ownedBy: owner) }

    func widgets() async throws -> [WidgetID] { try await base.widgets() }

    func widgets(after cursor: PageCursor?, limit: Int) async throws -> Page<WidgetID> {
        try await base.widgets(after: cursor, limit: limit)
    }

    func replace(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws {
        let operation: DiagnosticEvent.Operation =
            snapshots.values.contains { $0 != nil } ? .publishSnapshot : .removeSnapshot
        try await probe.measure(operation, protection: protection) { try await base.replace(snapshots) }
    }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        base.changes(of: widget)
    }
}
