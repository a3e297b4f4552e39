/// Display data that other processes read. A reader always gets the whole latest snapshot.
public protocol WidgetSnapshotStore: Sendable {
    /// Reads the widget's snapshot.
    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot>

    /// Durably replaces the widget's snapshot, and returns it with its revision.
    /// Throws ``StoreError/Code/signedOut`` if its owner's session has ended.
    @discardableResult
    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot

    /// Removes the widget's snapshot. Succeeds when there is none.
    func remove(_ widget: WidgetID) async throws

    /// Replaces each of the owner's snapshots with a signed-out one. A sign-out calls this.
    func blank(ownedBy owner: SnapshotOwner) async throws

    /// The widgets that have a snapshot, ordered by name.
    func widgets() async throws -> [WidgetID]

    /// At most `limit` of the widgets that have a snapshot. Start with no cursor, and go on with each ``Page/next``.
    func widgets(after cursor: PageCursor?, limit: Int) async throws -> Page<WidgetID>

    /// Publishes many snapshots, and removes those that are nil, as a migration does. After an error, some may be done.
    func replace(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws

    /// The widget's snapshot now, and again after each change by any process. A slow listener skips to the latest.
    ///
    /// Damage does not end the stream: it yields ``UnavailableReason/damaged`` and waits for the next publish.
    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error>
}

extension WidgetSnapshotStore {
    /// Cuts the page out of ``widgets()``.
    public func widgets(after cursor: PageCursor?, limit: Int) async throws -> Page<WidgetID> {
        try Page(of: await widgets(), after: cursor, limit: limit, name: \.description)
    }

    /// Publishes or removes them one by one.
    public func replace(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws {
        for (widget, snapshot) in snapshots {
            if let snapshot { try await publish(snapshot, to: widget) } else { try await remove(widget) }
        }
    }
}
