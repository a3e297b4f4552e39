import Keyberth
import KeyberthPluginKit

extension SnapshotFile: ErasableSnapshotStore {
    var folder: String? { file.folder.path }

    /// Removes the snapshots under the write lock, so that no writer puts them back. The erasure of the app's files
    /// takes the rest, and decides about a file that cannot be read, which no writer would copy.
    func erase() async throws {
        // Taking a turn makes a lock file and sets the folder's mode, which another program's folder must be spared.
        do {
            if try await file.read().names.isEmpty { return }
        } catch let error as StoreError where error.code != .timedOut {
            return
        }
        try await file.finish(file.begin()) { try Folder.remove(file.path) }
    }
}
