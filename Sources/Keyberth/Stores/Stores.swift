/// An app's open stores. Open them once, at start-up, and share the value.
public struct Stores: Sendable, CustomStringConvertible, CustomReflectable {
    /// The configuration they were opened with.
    public let configuration: StoreConfiguration
    /// Display data for widgets.
    public let snapshots: any WidgetSnapshotStore
    /// Secret items in the app's own access group.
    public let secrets: SecretItems

    package let ledger: SessionLedger
    package let context: BackendContext
    package let plugins: [StorePlugin]
    /// The store under ``snapshots``, if it is a secret store and not the one that holds the sessions.
    package let separateSnapshotStore: (any SecretStore)?
    package let examinableSnapshots: (any ExaminableStore)?
    package let groups: [String: SecretItems]

    /// Login sessions.
    public var sessions: any SessionStore { ledger }

    /// Opens the configured backends, and finishes what an interrupted sign-out left, short of revocation.
    ///
    /// It succeeds while a store is locked or unreachable, and never shows a prompt.
    public static func open(_ configuration: StoreConfiguration, plugins: [StorePlugin]) async throws -> Stores {
        let stores: Stores = try await Stores(unchecked: configuration, plugins: plugins)
        try await stores.checkBackend()
        await stores.ledger.finishLocalWork()
        return stores
    }

    /// Opens only the snapshot store, as a widget does. It needs only that backend's plugin.
    public static func openSnapshots(_ configuration: StoreConfiguration, plugins: [StorePlugin]) async throws
        -> any WidgetSnapshotStore
    {
        try await OpenSnapshots(configuration, plugins: plugins, sessionStore: nil).probed
    }

    /// Secret items in a shared access group, which the configuration must list, or in the app's own.
    public func secrets(in accessGroup: String) throws -> SecretItems {
        try configuration.sharedGroup(accessGroup).flatMap { groups[$0] } ?? secrets
    }

    /// The app and its backends.
    public var description: String { configuration.description }
    /// Shows `dump` the configuration alone.
    public var customMirror: Mirror { configuration.customMirror }

    /// Opens the backends without asking whether they are the ones in use, as migration and erasure must.
    package init(unchecked configuration: StoreConfiguration, plugins: [StorePlugin]) async throws {
        self.configuration = configuration
        self.plugins = plugins
        context = try BackendContext(configuration, settings: configuration.sessions, plugins: plugins)
        let store: any SecretStore = try await context.openSecretStore(at: "sessions.backend")
        let details: SecretDetails = try configuration.sessions.checkedDetails(in: store, at: "sessions")
        let opened: OpenSnapshots = try await OpenSnapshots(configuration, plugins: plugins, sessionStore: store)
        let probe: Probe = Probe(backend: configuration.sessions.location.backend, hook: configuration.diagnostics)
        snapshots = opened.probed
        separateSnapshotStore = opened.separateStore
        examinableSnapshots = opened.examinable
        ledger = SessionLedger(
            configuration, context: context, store: store, details: details, snapshots: opened, probe: probe)
        let record: BackendRecord = ledger.backendRecord
        secrets = SecretItems(
            defaultService: context.group, store: store, defaults: details, fence: ledger.fence, record: record,
            probe: probe)
        var groups: [String: SecretItems] = [:]
        for name in configuration.accessGroups where name != configuration.app {
            let group: String = try StoreConfiguration.folderName(name, of: "access group")
            let shared: any SecretStore = try await BackendContext(
                configuration, settings: configuration.sessions, plugins: plugins, sharedGroup: group
            ).openSecretStore(at: "sessions.backend")
            groups[group] = SecretItems(
                defaultService: group, store: shared, defaults: details, fence: nil, record: record, probe: probe)
        }
        self.groups = groups
    }

    package var backendRecord: BackendRecord { ledger.backendRecord }
}

extension BackendContext {
    func journal(of store: any SecretStore) -> any SessionJournal {
        (store as? any JournalingStore)?.journal
            ?? FileJournal(
                folder: "\(dataFolder)/journal-\(settings.location.backend)", keyFolder: keyFolder, timeout: timeout)
    }
}

extension BackendSettings {
    func checkedDetails(in store: any SecretStore, at section: String) throws -> SecretDetails {
        let details: SecretDetails = details(in: store)
        do {
            try store.capabilities.check(details)
        } catch let error as StoreError {
            throw StoreError(
                .configuration, "The \(section) settings do not suit \"\(location.backend)\". \(error.message)")
        }
        return details
    }
}
