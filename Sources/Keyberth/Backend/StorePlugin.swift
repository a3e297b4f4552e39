/// A backend, a key source or a check of presence. Plugins are plain values, passed to ``Stores/open(_:plugins:)``.
public struct StorePlugin: Sendable {
    enum Factory: Sendable {
        case secrets(@Sendable (BackendContext) async throws -> any SecretStore)
        case snapshots(@Sendable (BackendContext) async throws -> any WidgetSnapshotStore, refusal: String)
    }

    /// The name in configuration, in lower case.
    public let name: String
    let factory: Factory
    /// The `KeyProvider` of `KeyberthSealing`, if this is a key source and no backend.
    package var keyProvider: (any Sendable)?
    /// How the user is authenticated, if this is a check of presence and no backend.
    var authenticate: (@Sendable (BackendContext) async throws -> Void)?
    /// Whether it is known, without opening it, that several machines share its store.
    package var isShared: Bool = false

    /// A backend for secrets, and thereby for sessions and snapshots.
    ///
    /// `open` should only check settings. Leave connecting to the first call, so that an app can start while the
    /// store is locked or unreachable.
    public init(name: String, secrets open: @escaping @Sendable (BackendContext) async throws -> any SecretStore) {
        self.name = name.lowercased()
        factory = .secrets(open)
    }

    /// A backend for snapshots only. `reason` tells a user who names it for sessions why it is refused.
    public init(
        name: String, refusingSecretsBecause reason: String,
        snapshots open: @escaping @Sendable (BackendContext) async throws -> any WidgetSnapshotStore
    ) {
        self.name = name.lowercased()
        factory = .snapshots(open, refusal: reason)
    }

    /// A way to have the user authenticate, for items that require presence. The first among the plugins is used.
    ///
    /// `authenticate` returns once the user has, and otherwise throws the error of an ``UnavailableReason``.
    /// It is called only if the app allows a prompt, and it sets its own deadline.
    public static func presenceCheck(
        named name: String, authenticate: @escaping @Sendable (BackendContext) async throws -> Void
    ) -> StorePlugin {
        var plugin: StorePlugin = StorePlugin(name: name) { _ in
            throw StoreError(.configuration, "\(Text.quoted(name)) checks presence, and is no backend.")
        }
        plugin.authenticate = authenticate
        return plugin
    }

    fileprivate var isBackend: Bool { keyProvider == nil && authenticate == nil }
}

extension [StorePlugin] {
    func plugin(named name: String, at setting: String) throws -> StorePlugin {
        if let match = first(where: { $0.name == name.lowercased() && $0.isBackend }) { return match }
        let hint: String = Text.suggestion(for: name, among: filter(\.isBackend).map(\.name))
        guard !name.contains(where: ":=".contains) else {
            // It may hold a password.
            throw StoreError(.configuration, "\(setting) takes a backend's name. Put a database's address in url.")
        }
        throw StoreError(
            .configuration,
            "\(setting) names the backend \(Text.quoted(name)), which is not among this program's plugins. \(hint)")
    }
}
