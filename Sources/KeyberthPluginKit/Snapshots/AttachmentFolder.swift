import FoundationEssentials
public import Keyberth
import KeyberthSystem

/// The files that snapshots name, for a backend that takes attachments. Each has a random name and never changes.
public struct AttachmentFolder: Sendable {
    /// Where the files are. The backend makes this folder, with the access that it should have.
    public let path: String

    /// The folder `attachments` in `parent`.
    public init(in parent: String) { path = "\(parent)/\(SnapshotAttachment.folder)" }

    /// Reads a stored snapshot whose attachments are here.
    public func snapshot(from json: JSONText) throws -> WidgetSnapshot {
        try WidgetSnapshot(envelope: json.json, in: Folder.parent(of: path))
    }

    /// What `snapshot.succeeding(previous)` gives, but attachments are not refused.
    public func successor(_ snapshot: WidgetSnapshot, of previous: WidgetSnapshot?) async throws -> WidgetSnapshot {
        try await snapshot.withAttachmentsSucceeding(previous)
    }

    /// Makes the snapshot's attachments durable here, and returns it with their paths. It blocks.
    /// The Unix `group`, if one is given, may read them.
    public func store(_ snapshot: WidgetSnapshot, readableBy group: UInt32?) throws -> WidgetSnapshot {
        guard !snapshot.attachments.isEmpty else { return snapshot }
        var stored: WidgetSnapshot = snapshot
        for (name, attachment) in snapshot.attachments {
            if let old = attachment.path, Folder.parent(of: old) == path, try FileStatus.of(old) != nil { continue }
            let content: Data = try attachment.load()
            let file: OpenFile = try OpenFile.creating("\(path)/\(SnapshotAttachment.newFileName(for: name))")
            if let group { try file.setAccess(mode: 0o640, group: group) }
            try content.withUnsafeBytes { try file.write(buffer: $0) }
            try file.synchronize()
            stored.attachments[name] = SnapshotAttachment(storedAt: file.path)
        }
        try Folder.synchronize(path)
        return stored
    }

    /// Removes the files that none of `snapshots` names: those of replaced snapshots, and those of killed writers.
    /// It blocks, and needs the backend's write lock.
    public func removeAll(exceptThoseOf snapshots: some Sequence<WidgetSnapshot>) throws {
        guard try FileStatus.of(path)?.isFolder == true else { return }
        let named: Set<String> = Set(snapshots.flatMap { $0.attachments.values.compactMap(\.path) })
        let unused: [String] = try Folder.names(in: path).map { "\(path)/\($0)" }.filter { !named.contains($0) }
        for file in unused { try Folder.remove(file) }
        if !unused.isEmpty { try Folder.synchronize(path) }
    }
}
