/// Calls the reload hook after each change that this process makes to another store.
package struct ReloadingSnapshots: WidgetSnapshotStore {
    private let base: any WidgetSnapshotStore
    private let reloadsBlanks: Bool
    private let reload: @Sendable (WidgetID) -> Void

    /// `reloadsBlanks` is false for a store that calls the hook itself for the widgets that it blanks.
    package init(_ base: any WidgetSnapshotStore, reloadsBlanks: Bool, reload: @escaping @Sendable (WidgetID) -> Void) {
        self.base = base
        self.reloadsBlanks = reloadsBlanks
        self.reload = reload
    }

    package func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }

    package func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        let stored: WidgetSnapshot = try await base.publish(snapshot, to: widget)
        reload(widget)
        return stored
    }

    package func remove(_ widget: WidgetID) async throws {
        try await base.remove(widget)
        reload(widget)
    }

    package func blank(ownedBy owner: SnapshotOwner) async throws {
        try await base.blank(ownedBy: owner)
        guard reloadsBlanks else { return }
        // Looking afterwards also finds a snapshot that slipped in just before. A needless reload is harmless.
        for widget in (try? await base.widgets()) ?? []
        where (try? await base.read(widget).get())?.state == .signedOut {
            reload(widget)
        }
    }

    package func widgets() async throws -> [WidgetID] { try await base.widgets() }

    package func widgets(after cursor: PageCursor?, limit: Int) async throws -> Page<WidgetID> {
        try await base.widgets(after: cursor, limit: limit)
    }

    package func replace(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws {
        defer { for widget in snapshots.keys { reload(widget) } }
        try await base.replace(snapshots)
    }

    package func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        base.changes(of: widget)
    }
}
