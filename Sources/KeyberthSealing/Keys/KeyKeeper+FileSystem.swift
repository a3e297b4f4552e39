#if Sodium
import Keyberth
import KeyberthSystem

extension KeyKeeper {
    /// A warning if a store for one machine is in a folder that others may share.
    func fileSystemFinding() async throws -> Finding? {
        guard let folder = localFolder else { return nil }
        let place: String
        switch try await performFileWork(on: folder, within: timeout, { _ in FileSystemKind(of: folder) }) {
        case .local: return nil
        case .network(let name): place = "a network file system (\(name))"
        case .unknown(let name): place = "\(Text.quoted(name)), which may be a network file system"
        }
        return Finding(
            .warning, "file system",
            "\(storage.name.prefix(1).uppercased() + storage.name.dropFirst()) is on \(place). "
                + "Using it from two machines can damage it, and a sign-out or lock on one may not reach the other.",
            remedy: "Move it to a local disk and set XDG_DATA_HOME, or use the backend \"postgres\".")
    }
}
#endif
