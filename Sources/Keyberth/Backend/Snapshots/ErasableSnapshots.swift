/// A snapshot store that has more to remove than its snapshots: files or tables.
/// Erasing the app's data removes the snapshots of any other store one by one.
public protocol ErasableSnapshots: WidgetSnapshotStore {
    /// Removes all that the store has made for the app, even if it is damaged, and nothing else.
    func erase() async throws
}

/// A snapshot store whose folder may be outside the app's own, and may hold other programs' files.
package protocol FolderSnapshots: ErasableSnapshots {
    var folderPath: String { get }
}
