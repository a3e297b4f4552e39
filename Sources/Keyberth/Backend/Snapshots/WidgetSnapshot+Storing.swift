#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// What a backend needs to keep the contract of ``WidgetSnapshotStore``.
extension WidgetSnapshot {
    /// Reads what ``encoded`` gave.
    public init(encoded: Data) throws {
        guard let envelope = try? JSON(parsing: Array(encoded), of: "snapshot", depth: Limits.jsonDepth + 1) else {
            throw Self.damage
        }
        try self.init(envelope: envelope)
    }

    /// The whole snapshot as one line of JSON.
    public var encoded: Data { Data(envelope.bytes) }

    /// The snapshot to store in place of `previous`, with its revision. Call it while holding the write lock.
    /// Throws ``StoreError/Code/signedOut`` if the owner's session has ended, and
    /// ``StoreError/Code/unsupported`` if the snapshot has attachments.
    public func succeeding(_ previous: WidgetSnapshot?) async throws -> WidgetSnapshot {
        guard attachments.isEmpty else {
            throw StoreError(
                .unsupported, "This backend cannot hold attachments. Set snapshots.backend to \"preferences\".")
        }
        return try await withAttachmentsSucceeding(previous)
    }

    /// As ``succeeding(_:)``, for a backend that stores the attachments too.
    package func withAttachmentsSucceeding(_ previous: WidgetSnapshot?) async throws -> WidgetSnapshot {
        guard !generatedAt.timeIntervalSince1970.isNaN, expiresAt?.timeIntervalSince1970.isNaN != true else {
            throw StoreError(.invalidInput, "One of the snapshot's dates is not a number. Give a real date.")
        }
        if let originalRevision, let previous, previous.revision >= originalRevision { return previous }
        // An owner that was read back cannot ask the journal. It is good for as long as nothing has blanked it.
        if let owner, try await !(owner.isCurrent?() ?? (previous?.owner == owner)) { throw Self.ownerHasEnded }
        return stamped(after: previous)
    }

    /// The signed-out snapshot to store in place of this one.
    public func blanked() -> WidgetSnapshot {
        WidgetSnapshot(state: .signedOut, schemaVersion: schemaVersion).stamped(after: self)
    }

    /// `folder` is where the paths of attachments start.
    package init(envelope: JSON, in folder: String? = nil) throws {
        guard let schemaVersion = envelope["schemaVersion"]?.integer, let revision = envelope["revision"]?.integer,
            (0..<1 << 62).contains(revision), let state = envelope["state"]?.string,
            let generatedAt = envelope["generatedAt"]?.date, let content = envelope["content"]
        else { throw Self.damage }
        self.init(state: State(description: state), schemaVersion: schemaVersion, generatedAt: generatedAt)
        self.revision = Int64(revision)
        json = content
        if let text = envelope["expiresAt"], text != .null {
            guard let date = text.date else { throw Self.damage }
            expiresAt = date
        }
        if let text = envelope["owner"], text != .null {
            guard let generation = text.string.flatMap(Generation.init) else { throw Self.damage }
            owner = SnapshotOwner(generation)
        }
        if let list = envelope["attachments"], list != .null {
            guard let folder, let members = list.members else { throw Self.damage }
            for member in members {
                guard let path = member.value.string, let file = SnapshotAttachment(relativePath: path, in: folder)
                else { throw Self.damage }
                attachments[member.key] = file
            }
        }
    }

    package var envelope: JSON {
        let files: [JSON.Member] = attachments.sorted { $0.key < $1.key }.compactMap { name, attachment in
            attachment.relativePath.map { JSON.Member(name, .string($0)) }
        }
        return JSON([
            "schemaVersion": JSON(schemaVersion),
            "revision": JSON(revision),
            "state": .string(state.description),
            "generatedAt": JSON(generatedAt),
            "expiresAt": expiresAt.map { JSON($0) },
            "owner": owner.map { .string($0.generation.description) },
            "attachments": files.isEmpty ? nil : .object(files),
            "content": json,
        ])
    }

    static let ownerHasEnded: StoreError = StoreError(
        .signedOut, "The snapshot belongs to a session that has ended, so it was not published.")

    private static let damage: StoreError = StoreError(.damaged, "The snapshot is damaged. Publish it again.")

    private func stamped(after previous: WidgetSnapshot?) -> WidgetSnapshot {
        var next: WidgetSnapshot = self
        next.originalRevision = nil
        // The clock keeps revisions rising even when the previous one was lost with a damaged file.
        next.revision = max((previous?.revision ?? 0) + 1, Int64(Date().timeIntervalSince1970 * 1_000_000))
        next.owner = owner.map { SnapshotOwner($0.generation) }
        // What a publish returns must equal what any process then reads.
        next.generatedAt = JSON(generatedAt).date ?? generatedAt
        next.expiresAt = expiresAt.map { JSON($0).date ?? $0 }
        return next
    }
}
