import KeyberthSystem
import Synchronization

/// The note of which store holds the app's data, so that naming another does not look like a sign-out or a loss.
package final class BackendRecord: Sendable {
    private struct Stamp: Equatable {
        let status: FileStatus?

        init(of path: String) { status = try? FileStatus.of(path) }
    }

    let path: String
    /// An empty file which says that the stores whose files are here hold nothing, so that nobody need ask them.
    private let blankPath: String
    private let configured: BackendSettings
    private let timeout: Duration
    private let isOptional: Bool
    /// The file as it was when it last needed no change. It has no status where it cannot be written.
    private let noted: Mutex<Stamp?> = Mutex(nil)
    private let hasSeenContent: Atomic<Bool> = Atomic(false)

    init(_ context: BackendContext) {
        path = "\(context.dataFolder)/backend.json"
        blankPath = "\(context.dataFolder)/backend.none"
        configured = context.settings
        timeout = context.timeout
        isOptional = context.mayLackFolders
    }

    /// Whether the configured store is known to be the recorded one. While that is empty, a process with an edited
    /// configuration may take the record away.
    var isUpToDate: Bool { noted.withLock { $0 } == Stamp(of: path) }

    /// Nil if there is no record.
    func read() async throws -> RecordedSettings? {
        let stamp: Stamp = Stamp(of: path)
        guard try StoreError.translating({ try FileStatus.of(path) }) != nil else { return nil }
        let recorded: RecordedSettings? = try await performFileWork(on: path, within: timeout) { [path] _ in
            guard let bytes = try OpenFile.reading(path)?.readAll(limit: Limits.configuration, of: "record") else {
                return nil
            }
            do {
                let json: JSON = try JSON(parsing: bytes, of: "record")
                let section: ConfigurationSection = try ConfigurationSection(
                    json, named: nil, in: path, keys: BackendSettings.keys)
                var settings: BackendSettings = BackendSettings(backend: try section.requiredText("backend"))
                try settings.read(section)
                return RecordedSettings(read: settings, hasOptions: json["options"] != nil)
            } catch {
                throw StoreError(
                    .damaged,
                    "\(path), which names the backend in use, is damaged. Check the configuration, then delete it.")
            }
        }
        if recorded == RecordedSettings(configured) { trust(stamp) }
        return recorded
    }

    /// Records the configured store, once a write to it has succeeded.
    func noteUse() async throws {
        if isUpToDate { return }
        let (stamp, isFirstUse): (Stamp, Bool) = (Stamp(of: path), noted.withLock { $0 == nil })
        let recorded: RecordedSettings? = try await read()
        if let recorded, recorded.settings.backend != configured.location.backend {
            throw mismatch(with: recorded, "is the one in use")
        }
        guard let recorded else { return try await write() }
        // Another spelling, or a change since the last write, is from a process that opened later and has checked it.
        guard isFirstUse, !isUpToDate, recorded.namesSameStore(as: configured) else { return trust(stamp) }
        try await write()
    }

    /// Records a store in which something was found. Release 1.0.0 kept no record for items, and other machines write
    /// to a shared store.
    func noteContent(of store: any SecretStore) async {
        if hasSeenContent.load(ordering: .relaxed) { return }
        if !hasSeenContent.exchange(true, ordering: .relaxed), !(store is any VolatileStore) { await noteIfAbsent() }
    }

    /// Records the configured store unless any is recorded. A read must not fail for this, so nothing is thrown.
    func noteIfAbsent() async {
        do { if try FileStatus.of(path) == nil { try await write() } } catch { return }
    }

    /// Records the configured store in place of any other.
    package func write() async throws {
        let bytes: [UInt8] = RecordedSettings(configured).json.bytes + [0x0A]
        try await performFileWork(on: path, within: timeout) { [path, blankPath, isOptional] _ in
            if isOptional, !Folder.makeIfWritable(Folder.parent(of: path)) { return }
            try AtomicFile.write(bytes, to: path, underLock: false)
            try Folder.remove(blankPath)
        }
        trust(Stamp(of: path))
    }

    private func trust(_ stamp: Stamp) {
        noted.withLock { $0 = stamp }
        hasSeenContent.store(true, ordering: .relaxed)
    }

    /// Notes that the stores that were used before hold nothing.
    func noteBlank() async throws {
        try await performFileWork(on: path, within: timeout) { [blankPath] _ in
            try AtomicFile.write([], to: blankPath, underLock: false)
        }
    }

    func forget() async throws {
        try await noteBlank()
        try await performFileWork(on: path, within: timeout) { [path] _ in try Folder.remove(path) }
    }

    func wasForgotten() throws -> Bool { try StoreError.translating { try FileStatus.of(blankPath) } != nil }

    /// `evidence` is the file that names `other`, if that is not the record.
    func mismatch(with other: RecordedSettings, _ claim: String, evidence: String? = nil) -> StoreError {
        let backend: String = configured.location.backend
        let start: String =
            other.settings.backend == backend
            ? "The url or options of \"\(backend)\" have changed, but the store that they named before"
            : "sessions.backend is \"\(backend)\", but \(Text.quoted(other.settings.backend))"
        return StoreError(
            .configuration,
            "\(start) \(claim), as \(evidence ?? path) shows. Go back to it, and move the data with "
                + "`keyberth migrate --to CONFIG`. To leave the data behind instead, "
                + (evidence == nil ? "delete that file and " : "") + "make an empty file \(blankPath).")
    }
}
