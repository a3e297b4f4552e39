#if Sodium
import KeyberthSystem

/// The device key as the sign, outside the data folder, that a vault exists. Its functions block.
///
/// Every vault has one, whatever its key source. It is made just before the vault, so a marker stands beside it until
/// then, and a kill in between does not look like a loss.
package struct DeviceKeyFile: Sendable {
    package let path: String

    package init(in keyFolder: String) { path = "\(keyFolder)/device.key" }

    private var marker: String { "\(path).unused" }

    /// Whether a vault was made with this key.
    package func hasVault() throws -> Bool {
        try FileStatus.of(path, followingLinks: true) != nil && FileStatus.of(marker) == nil
    }

    /// Whether the key was made within the last second.
    package var isNew: Bool {
        (try? FileStatus.of(path)).map { (0..<1_000_000_000).contains(Boot.now - $0.modifiedAt) } ?? false
    }

    /// Call it before the key is made.
    func noteNoVault() throws {
        _ = try OpenFile.updating(marker)
        try Folder.synchronize(Folder.parent(of: path))
    }

    /// If this fails, the next opening of the vault tries again.
    package func noteVault() {
        guard (try? FileStatus.of(marker)) != nil else { return }
        try? Folder.remove(marker)
        try? Folder.synchronize(Folder.parent(of: path))
    }

    package func erase() throws {
        guard try FileStatus.of(Folder.parent(of: path), followingLinks: true) != nil else { return }
        for file in [path, marker] { try Folder.remove(file) }
        try Folder.synchronize(Folder.parent(of: path))
    }
}
#endif
