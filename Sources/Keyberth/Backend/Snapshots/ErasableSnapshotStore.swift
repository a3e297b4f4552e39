/// A snapshot store that has more to remove than its snapshots: files or tables.
/// Erasing the app's data removes the snapshots of any other store one by one.
public protocol ErasableSnapshotStore: WidgetSnapshotStore {
    /// The folder of its files, if it has one to itself. What stays there after an erasure is named in the report.
    var folder: String? { get }

    /// Removes all that the store has made for the app, even if it is damaged, and nothing else.
    func erase() async throws
}

extension ErasableSnapshotStore {
    /// None.
    public var folder: String? { nil }
}
