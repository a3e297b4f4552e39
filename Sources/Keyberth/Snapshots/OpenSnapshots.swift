/// The configured snapshot store, opened with or without the session store.
struct OpenSnapshots {
    let probed: any WidgetSnapshotStore
    /// The same without the hooks.
    let base: any WidgetSnapshotStore
    /// Whether they are in the store that holds the sessions.
    let isWithSessions: Bool
    /// The secret store underneath, unless it is the session store.
    let separateStore: (any SecretStore)?
    let examinable: (any ExaminableStore)?

    init(_ configuration: StoreConfiguration, plugins: [StorePlugin], sessionStore: (any SecretStore)?) async throws {
        let settings: BackendSettings = configuration.snapshots.inheriting(from: configuration.sessions)
        var context: BackendContext = try BackendContext(configuration, settings: settings, plugins: plugins)
        context.holdsOnlySnapshots = settings.location != configuration.sessions.location
        let plugin: StorePlugin = try plugins.plugin(named: settings.backend, at: "snapshots.backend")
        isWithSessions =
            settings.location.backend == configuration.sessions.location.backend
            && settings.url == configuration.sessions.url
        var protection: Protection?
        switch plugin.factory {
        case .snapshots(let open, _):
            base = try await open(context)
            separateStore = nil
            examinable = base as? any ExaminableStore
        case .secrets(let open):
            let shared: (any SecretStore)? = settings.location == configuration.sessions.location ? sessionStore : nil
            let store: any SecretStore = if let shared { shared } else { try await open(context) }
            protection = try settings.checkedDetails(in: store, at: "snapshots").protection
            base = SecretBackedSnapshots(
                store: store, context: context, holdsSessions: isWithSessions, reload: configuration.reloadWidget)
            separateStore = shared == nil ? store : nil
            examinable = separateStore as? any ExaminableStore
        }
        let probe: Probe = Probe(backend: plugin.name, hook: configuration.diagnostics)
        let measured: any WidgetSnapshotStore =
            probe.hook == nil ? base : ProbedSnapshots(base: base, probe: probe, protection: protection)
        probed =
            configuration.reloadWidget.map { [base] in
                ReloadingSnapshots(measured, reloadsBlanks: !(base is SecretBackedSnapshots), reload: $0)
            } ?? measured
    }
}
