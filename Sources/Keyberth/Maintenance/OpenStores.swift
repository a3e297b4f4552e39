/// Everything that one configuration opens. ``Stores`` is its public face.
package struct OpenStores: Sendable {
    package let configuration: StoreConfiguration
    package let storage: SessionStorage
    let secrets: SecretItems
    let snapshots: any WidgetSnapshotStore
    let context: BackendContext
    let plugins: [StorePlugin]
    /// The store under ``snapshots``, if it is a secret store and not the one that holds the sessions.
    let separateSnapshotStore: (any SecretStore)?
    let examinableSnapshots: (any ExaminableStore)?
    let groups: [String: SecretItems]

    /// Opens the backends without asking whether they are the ones in use, as migration and erasure must.
    init(_ configuration: StoreConfiguration, plugins: [StorePlugin]) async throws {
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
        storage = SessionStorage(
            configuration, context: context, store: store, details: details, snapshots: opened, probe: probe)
        let record: BackendRecord = storage.backendRecord
        secrets = SecretItems(
            defaultService: context.group, store: store, defaults: details, fence: storage.fence, record: record,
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

    var backendRecord: BackendRecord { storage.backendRecord }

    /// Every secret store that is open, starting with the one that holds the sessions.
    package var secretStores: [any SecretStore] {
        [storage.store] + (separateSnapshotStore.map { [$0] } ?? [])
            + groups.sorted { $0.key < $1.key }.map(\.value.store)
    }

    var snapshotLocation: BackendSettings {
        configuration.snapshots.inheriting(from: configuration.sessions).location
    }

    /// Lets the stores start afresh where they are configured, as the target of a migration must.
    package func allowRelocation() {
        for case let store as any RelocatableStore in secretStores { store.allowRelocation() }
    }
}
