import KeyberthSystem

/// A file that names a running migration's source, so that the new configuration alone is enough to finish it.
struct MigrationNote: Sendable {
    let path: String
    private let timeout: Duration

    init(_ context: BackendContext) {
        path = "\(context.dataFolder)/migration.json"
        timeout = context.timeout
    }

    /// The note is itself a configuration file.
    func write(source: StoreConfiguration) async throws {
        let json: JSON = JSON([
            "sessions": RecordedSettings(source.sessions).json, "snapshots": RecordedSettings(source.snapshots).json,
        ])
        try await performFileWork(on: path, within: timeout) { _ in
            try AtomicFile.write(json.bytes + [0x0A], to: path, underLock: true)
        }
    }

    func remove() async throws {
        try await performFileWork(on: path, within: timeout) { _ in try Folder.remove(path) }
    }

    /// The source of an unfinished migration, or else the backend that was in use before `target` was configured.
    func source(of target: OpenStores) async throws -> StoreConfiguration? {
        var source: StoreConfiguration = target.configuration
        let bytes: [UInt8]? = try await performFileWork(on: path, within: timeout) { _ in
            try OpenFile.reading(path)?.readAll(limit: Limits.configuration, of: "note of a migration")
        }
        if let bytes {
            let noted: StoreConfiguration = try StoreConfiguration(parsing: bytes, at: path, app: source.app)
            let named: [BackendSettings] = [RecordedSettings(read: noted.sessions).settings, source.sessions]
            // If a third store has come into use since, the migration was given up.
            if try await target.backendRecord.read().map({ named.contains(where: $0.namesSameStore) }) != false {
                source.sessions = try Self.whole(RecordedSettings(read: noted.sessions), beside: source.sessions)
                source.snapshots = try Self.whole(RecordedSettings(read: noted.snapshots), beside: source.snapshots)
                return source
            }
        }
        guard let former = try await target.formerBackend() else { return nil }
        // Snapshots that follow the sessions' url were in the former database too.
        if former.settings.backend != source.sessions.location.backend {
            source.snapshots = source.snapshots.inheriting(from: source.sessions)
        }
        source.sessions = try Self.whole(former, beside: source.sessions)
        return source
    }

    private static func whole(_ recorded: RecordedSettings, beside current: BackendSettings) throws -> BackendSettings {
        guard let settings = recorded.completed(from: current) else {
            throw StoreError(
                .configuration,
                "The settings of the migration's source, \(Text.quoted(recorded.settings.backend)), are not recorded in "
                    + "full, as those with a password never are. Run the migration with the old configuration.")
        }
        return settings
    }
}
