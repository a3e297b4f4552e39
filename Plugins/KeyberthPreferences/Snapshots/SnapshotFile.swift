import FoundationEssentials
import Keyberth
import KeyberthPluginKit

/// Every widget's snapshot in one JSON file, with the attachments beside it.
struct SnapshotFile: WidgetSnapshotStore {
    typealias Turn = DocumentFile<WidgetSnapshot>.Turn

    let file: DocumentFile<WidgetSnapshot>
    private let attachments: AttachmentFolder
    private let watchers: SnapshotWatchers

    init(_ context: BackendContext) throws {
        let folder: SharedFolder = try SharedFolder(context)
        attachments = AttachmentFolder(in: folder.path)
        let layout: Document<WidgetSnapshot>.Layout = Document.Layout(
            section: "snapshots", decode: attachments.snapshot)
        file = DocumentFile(named: "snapshots.json", in: folder, layout: layout, timeout: context.timeout)
        watchers = SnapshotWatchers(signals: file.signals, read: file.snapshot)
    }

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await file.snapshot(of: widget) }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await store([widget: snapshot])[widget.description] ?? snapshot
    }

    func remove(_ widget: WidgetID) async throws { try await replace([widget: nil]) }

    /// All of them take one write of the file.
    func replace(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws {
        if try snapshots.values.contains(where: { $0 != nil }) || hasFolder() { _ = try await store(snapshots) }
    }

    private func store(_ snapshots: [WidgetID: WidgetSnapshot?]) async throws -> Document<WidgetSnapshot> {
        let turn: Turn = try await file.begin()
        var successors: [(name: String, snapshot: WidgetSnapshot?)] = []
        for (widget, snapshot) in snapshots {
            let previous: WidgetSnapshot? = turn.document[widget.description]
            if let snapshot {
                successors.append((widget.description, try await attachments.successor(snapshot, of: previous)))
            } else if previous != nil {
                successors.append((widget.description, nil))
            }
        }
        return try await file.finish(turn) { [successors] in
            var document: Document<WidgetSnapshot> = turn.document
            do {
                for (name, next) in successors {
                    document.remove(name)
                    guard let next else { continue }
                    if !next.attachments.isEmpty { try SharedFolder.own(attachments.path, readers: turn.readers) }
                    let stored: WidgetSnapshot = try attachments.store(next, readableBy: turn.readers)
                    try document.set(stored, as: stored.encoded, for: name)
                }
                if turn.isDamaged || !successors.isEmpty { try file.replace(with: document, in: turn) }
            } catch {
                if !turn.isDamaged { try? attachments.removeAll(exceptThoseOf: file.load().values) }
                throw error
            }
            do { try attachments.removeAll(exceptThoseOf: document.values) } catch {
                // A snapshot is published either way, and the next write tries again. A removal must be whole.
                if snapshots.values.contains(where: { $0 == nil }) { throw error }
            }
            return document
        }
    }

    func blank(ownedBy owner: SnapshotOwner) async throws {
        // A writer makes the folder before it checks its owner, so without one no snapshot can be on its way.
        guard try hasFolder() else { return }
        let turn: Turn = try await file.begin()
        try await file.finish(turn) {
            var document: Document<WidgetSnapshot> = turn.document
            var hasChanged: Bool = turn.isDamaged
            for name in document.names {
                guard let snapshot = document[name], snapshot.owner == owner else { continue }
                let blank: WidgetSnapshot = snapshot.blanked()
                try document.set(blank, as: blank.encoded, for: name)
                hasChanged = true
            }
            if hasChanged { try file.replace(with: document, in: turn) }
            try attachments.removeAll(exceptThoseOf: document.values)
            // Nobody can tell whose content is in a killed writer's draft or in a damaged copy.
            let copies: [String] = try Folder.names(in: file.folder.path).map { "\(file.folder.path)/\($0)" }
                .filter { $0 == file.asidePath || AtomicFile.isDraft(Folder.lastComponent(of: $0)) }
            for path in copies { try Folder.remove(path) }
            if !copies.isEmpty { try Folder.synchronize(file.folder.path) }
        }
    }

    func widgets() async throws -> [WidgetID] { try await file.read().names.map(WidgetID.init) }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        watchers.changes(of: widget)
    }

    private func hasFolder() throws -> Bool {
        try StoreError.translating { try FileStatus.of(file.folder.path) != nil }
    }
}

extension DocumentFile<WidgetSnapshot> {
    fileprivate func snapshot(of widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> {
        do {
            return try await read()[widget.description].map(ReadOutcome.value) ?? .missing
        } catch {
            return try ReadOutcome(catching: error)
        }
    }
}

extension SnapshotFile: ExaminableStore {
    func examine() async -> [Finding] {
        let subject: String = "snapshot file"
        do {
            let count: Int = try await widgets().count
            let readers: String = file.folder.group.map { " and the group \(PlainText.quoted($0))" } ?? ""
            let held: String = count == 1 ? "1 snapshot" : "\(count) snapshots"
            let message: String = "\(file.path) holds \(held) in plain text, for this user\(readers) to read."
            var findings: [Finding] = [Finding(.ok, subject, message)]
            if try FileStatus.of(file.asidePath) != nil {
                findings.append(
                    Finding(
                        .warning, subject, "A damaged file was set aside as \(file.asidePath).",
                        remedy: "Delete it. The next sign-out does so too."))
            }
            return findings
        } catch {
            return [Finding(subject, error)]
        }
    }
}
