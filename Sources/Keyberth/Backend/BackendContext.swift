import KeyberthSystem

/// What a plugin is told when its backend is opened.
public struct BackendContext: Sendable {
    /// The access group: the app's identifier, or a shared group's. A backend keeps groups apart.
    public private(set) var group: String
    /// The backend's section of the configuration.
    public private(set) var settings: BackendSettings
    /// The group's folder for data. It may not exist yet.
    public private(set) var dataFolder: String
    /// The group's folder for keys, apart from the data. It may not exist yet.
    public private(set) var keyFolder: String
    /// The environment to consult instead of the process's own.
    public let environment: [String: String]
    /// How long one call may take.
    public let timeout: Duration

    /// Tells the app's ``StoreConfiguration/onWarning``.
    package let warn: @Sendable (Finding) -> Void
    /// Whether the store is for snapshots, while the sessions are in another.
    public internal(set) var holdsOnlySnapshots: Bool = false

    package let isSharedGroup: Bool
    package let plugins: [StorePlugin]
    /// Whether the sessions are on a server, so that the process can do without folders of its own.
    let mayLackFolders: Bool

    /// Nothing is there, and not even root can make it. It shows in the errors of calls that do need a folder.
    private static let noHome: String = "/proc/there-is-no-HOME"

    /// The context for the app's own group, or for `sharedGroup`.
    package init(
        _ configuration: StoreConfiguration, settings: BackendSettings, plugins: [StorePlugin],
        sharedGroup: String? = nil
    ) throws {
        let folders: BaseFolders = BaseFolders(configuration.environment)
        let name: String = sharedGroup.map { "keyberth-groups/\($0)" } ?? configuration.app
        group = sharedGroup ?? configuration.app
        let isShared: Bool = plugins.contains { $0.isShared && $0.name == configuration.sessions.backend.lowercased() }

        func folder(in base: () throws -> String) throws -> String {
            guard isShared else { return "\(try StoreError.translating(base))/\(name)" }
            do {
                // A container's HOME may be another user's, or /dev/null.
                _ = try FileStatus.of("\(try base())/\(name)")
                return "\(try base())/\(name)"
            } catch let error as SystemError where error.kind == .danglingLink {
                // The folder may come back. Until then, only the calls that need it fail.
                return "\(try base())/\(name)"
            } catch {
                return "\(Self.noHome)/\(name)"
            }
        }

        mayLackFolders = isShared
        isSharedGroup = sharedGroup != nil
        (dataFolder, keyFolder) = (try folder(in: folders.data), try folder(in: folders.state))
        environment = configuration.environment
        timeout = configuration.timeout.bounded
        warn = configuration.onWarning ?? { _ in }
        self.settings = settings
        self.plugins = plugins
    }

    /// Opens another backend to hold this one's key, as the vault does with the keyring.
    /// The holder has an access group of its own, so that no migration or export takes the key for one of the app's items.
    package func openKeyHolder(named backend: String) async throws -> any SecretStore {
        var holder: BackendContext = self
        holder.group = "\(group)+keys"
        holder.settings = BackendSettings(backend: backend)
        holder.dataFolder = "\(dataFolder)/key-holder"
        holder.keyFolder = "\(keyFolder)/key-holder"
        return try await holder.openSecretStore(at: "The key setting")
    }

    func openSecretStore(at setting: String) async throws -> any SecretStore {
        let plugin: StorePlugin = try plugins.plugin(named: settings.backend, at: setting)
        switch plugin.factory {
        case .secrets(let open): return try await open(self)
        case .snapshots(_, let refusal):
            throw StoreError(.configuration, "\(setting) cannot be \"\(plugin.name)\". \(refusal)")
        }
    }
}
