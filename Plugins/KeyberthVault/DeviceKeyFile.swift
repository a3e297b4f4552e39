#if Vault
import FoundationEssentials
import KeyberthPluginKit

/// The device key as the sign, outside the data folder, that a vault exists. Its functions block.
///
/// Every vault has one, whatever its key source. It is made just before the vault, so a marker stands beside it until
/// then, and a kill in between does not look like a loss.
struct DeviceKeyFile: Sendable {
    let path: String

    init(in keyFolder: String) { path = "\(keyFolder)/device.key" }

    private var marker: String { "\(path).unused" }

    /// Whether a vault was made with this key.
    func hasVault() throws -> Bool {
        try FileStatus.of(path, followingLinks: true) != nil && FileStatus.of(marker) == nil
    }

    /// Whether the key was made within the last second.
    var isNew: Bool {
        guard let status = try? FileStatus.of(path) else { return false }
        return (0..<1).contains(Date().timeIntervalSince1970 - Double(status.modifiedAt) / 1e9)
    }

    /// If this fails, the next opening of the vault tries again.
    func noteVault() {
        guard (try? FileStatus.of(marker)) != nil else { return }
        try? Folder.remove(marker)
        try? Folder.synchronize(Folder.parent(of: path))
    }

    func erase() throws {
        guard try FileStatus.of(Folder.parent(of: path), followingLinks: true) != nil else { return }
        for file in [path, marker] { try Folder.remove(file) }
        try Folder.synchronize(Folder.parent(of: path))
    }
}
#endif
