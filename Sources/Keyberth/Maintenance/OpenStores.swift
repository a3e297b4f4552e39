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
    /// The folder that the snapshots have to themselves, if any.
    package let snapshotFolder: String?
    let examinableSnapshots: (any ExaminableStore)?
    let groups: [String: SecretItems]
    /// Nil for snapshots in a backend of their own kind, which stay readable after closing.
    private let watchers: WidgetWatchers?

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
        watchers = (opened.base as? SecretBackedSnapshots)?.watchers
        var shared: [String: any SecretStore] = [:]
        for name in configuration.accessGroups where name != configuration.app {
            let group: String = try StoreConfiguration.folderName(name, of: "access group")
            shared[group] = try await BackendContext(
                configuration, settings: configuration.sessions, plugins: plugins, sharedGroup: group
            ).openSecretStore(at: "sessions.backend")
        }
        let storage: SessionStorage = SessionStorage(
            configuration, context: context, store: store, details: details, snapshots: opened,
            groupStores: Array(shared.values), probe: probe)
        let authenticate: (@Sendable () async throws -> Void)? = plugins.lazy.compactMap(\.authenticate).first.map {
            [context] authenticate in { try await authenticate(context) }
        }

        func items(of group: String, in store: any SecretStore, isShared: Bool) -> SecretItems {
            SecretItems(
                defaultService: group, store: store, defaults: details, fence: storage.fence, isShared: isShared,
                record: storage.backendRecord,
                probe: probe, timeout: storage.timeout, now: storage.now,
                didSaveExpiring: { Sweeper(storage).startIfDue() }, authenticate: authenticate,
                needs: { configuration.needs })
        }

        self.storage = storage
        snapshotFolder = (opened.base as? any ErasableSnapshotStore)?.folder
        secrets = items(of: context.group, in: store, isShared: false)
        groups = Dictionary(uniqueKeysWithValues: shared.map { ($0, items(of: $0, in: $1, isShared: true)) })
    }

    func close() async -> [PendingWork] {
        // A task of its own, because a service closes its stores when it has been cancelled.
        await Task {
            let unsaved: [PendingWork] = await storage.lifeCycle.close()
            watchers?.finish()
            for case let store as any ClosableStore in secretStores { await store.close() }
            storage.fence.postponedCheck.set(nil)
            return unsaved
        }.value
    }

    var backendRecord: BackendRecord { storage.backendRecord }

    /// Every secret store that is open, starting with the one that holds the sessions.
    package var secretStores: [any SecretStore] { secretStoresWithGroups.map(\.store) }

    var secretStoresWithGroups: [(group: String, store: any SecretStore)] {
        let own: [any SecretStore] = [storage.store] + (separateSnapshotStore.map { [$0] } ?? [])
        return own.map { (context.group, $0) } + groups.sorted { $0.key < $1.key }.map { ($0.key, $0.value.store) }
    }

    var snapshotLocation: BackendSettings {
        configuration.snapshots.inheriting(from: configuration.sessions).location
    }

    /// Lets the stores start afresh where they are configured, as the target of a migration must.
    package func allowRelocation() {
        for case let store as any RelocatableStore in secretStores { store.allowRelocation() }
    }
}
