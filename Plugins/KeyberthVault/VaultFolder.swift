#if Vault
import Glibc
import Keyberth
import KeyberthPluginKit

/// Where the vault's files are, and what it means when the database is not. Its functions block.
struct VaultFolder: Sendable {
    let path: String
    let deviceKey: DeviceKeyFile

    init(_ context: BackendContext) {
        path = context.dataFolder
        deviceKey = DeviceKeyFile(in: context.keyFolder)
    }

    var database: String { "\(path)/vault.sqlite" }
    var counters: String { "\(path)/vault.changes" }
    /// An empty file that says a vault was here, so that its loss does not look like an empty store.
    private var existenceMarker: String { "\(path)/vault.exists" }

    var hasDatabase: Bool { (try? FileStatus.of(database)) != nil }

    /// The error for a write whose files were exchanged under it.
    var replacement: StoreError {
        StoreError(
            .system,
            "\(database) was moved or replaced while it was in use, so the change may not have been applied. Try again."
        )
    }

    /// The database's status, or nil if the vault has not been made. Throws if it is lost.
    func find(for call: BlockingCall) throws -> FileStatus? {
        // Release 1.0.0 makes the device key a moment before the vault, and leaves no sign that it is about to.
        let firstUse: Deadline = Deadline(after: min(.seconds(1), call.deadline.remaining / 2))
        while true {
            if let status = try FileStatus.of(database) {
                guard !status.isRegular else { return status }
                let thing: String = status.isLink ? "a symbolic link, which is not followed here" : "not a regular file"
                throw StoreError(.system, "Cannot open \(database): it is \(thing). Put the vault itself in its place.")
            }
            // In this order, no other process's making or erasing of the vault looks like a loss.
            let isMarked: Bool = try FileStatus.of(existenceMarker) != nil
            guard try isMarked || deviceKey.hasVault() else { return nil }
            guard try FileStatus.of(database) == nil else { continue }
            if try FileStatus.of(existenceMarker) != nil { throw lostFile }
            guard try deviceKey.hasVault() else { return nil }
            if firstUse.hasPassed || !deviceKey.isNew { throw lostFolder }
            usleep(10_000)
        }
    }

    /// Notes that the vault exists. A full disk must not keep it from being read, so this never fails.
    func markAsMade() {
        _ = try? OpenFile.updatingInFolder(existenceMarker)
        deviceKey.noteVault()
    }

    /// Waits, for half a second at most, until whoever is copying files here seems to have finished.
    func waitUntilStill(for call: BlockingCall) {
        func look() -> [FileStatus?] {
            [path, database, "\(database)-wal", counters].map { try? FileStatus.of($0, followingLinks: true) }
        }

        let limit: Deadline = Deadline(after: min(.milliseconds(500), call.deadline.remaining / 2))
        var before: [FileStatus?]
        repeat {
            before = look()
            usleep(UInt32(min(.milliseconds(50), limit.remaining) / .microseconds(1)))
        } while look() != before && !limit.hasPassed
    }

    /// The signs of the vault go before it does, so that a kill in between leaves no loss to report.
    func erase() throws {
        try deviceKey.erase()
        for file in [existenceMarker, database, "\(database)-wal", "\(database)-shm", counters] {
            try Folder.remove(file)
        }
        try Folder.synchronize(path)
    }

    /// How to give up the vault in the file `database`. An erasure would take more than the app's vault, and leave a shared group's.
    static func startingOver(at database: String) -> String {
        Folder.parent(of: Folder.parent(of: database)).hasSuffix("/keyberth-groups")
            ? "move this access group's folders away, in both XDG_DATA_HOME and XDG_STATE_HOME"
            : "move vault.sqlite* and vault.exists, and the key folder's device.key and files-vault.pub away, and import an export if you have one. "
                + "`keyberth erase --yes` does more: it empties every backend of the app, and deletes its protected files"
    }

    private var lostFile: StoreError {
        StoreError(
            .damaged,
            "The vault \(database) is gone. Restore it from a backup. To start over, \(Self.startingOver(at: database))."
        )
    }

    private var lostFolder: StoreError {
        StoreError(
            .damaged,
            "The vault \(database) is gone, but its key \(deviceKey.path) is still there. Check XDG_DATA_HOME, or "
                + "restore the folder from a backup. To start over, \(Self.startingOver(at: database))."
        )
    }
}
#endif
