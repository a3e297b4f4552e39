import Keyberth
import KeyberthSystem

extension SnapshotFile: FolderSnapshots {
    var folderPath: String { file.folder.path }

    func erase() async throws {
        // Taking a turn makes a lock file and sets the folder's mode, which another program's folder must be spared.
        let isUsed: Bool = try await performFileWork(on: file.path, within: file.timeout) { call in
            try FolderSweep([(folderPath, OwnFiles.widgets)], for: call).showsUse
        }
        let turn: Turn? = isUsed ? try? await file.begin() : nil
        defer { withExtendedLifetime(turn) {} }
        try await performFileWork(on: file.path, within: file.timeout) { call in
            _ = try FolderSweep([(folderPath, OwnFiles.widgets)], for: call).remove()
        }
    }
}
