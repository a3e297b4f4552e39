import KeyberthSystem

#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// Which backends an app uses, and how. Load it from a file or build it in code.
public struct StoreConfiguration: Sendable, CustomStringConvertible, CustomReflectable {
    /// The name of the provider in ``oauth``.
    static let defaultProvider: String = "default"

    /// The app's identifier, such as `com.example.walks`. It names the app's folders.
    public let app: String
    /// Where sessions, secret items and the keys of protected files are kept. The default is the vault.
    public var sessions: BackendSettings = BackendSettings(backend: "vault")
    /// Where snapshots are kept. The default is the preferences file.
    public var snapshots: BackendSettings = BackendSettings(backend: "preferences")
    /// The provider named `default`, if there is one.
    public var oauth: OAuthSettings?
    /// Why the file's `oauth` section could not be read. Only the `read` functions leave this unthrown.
    package var oauthFault: StoreError?
    /// The other providers, by name.
    public var providers: [String: OAuthSettings] = [:]
    /// The members of `providers` that could not be read, and why.
    package var providerFaults: [String: StoreError] = [:]
    /// The file that this was read from, and one that a command takes its passphrase from.
    package var inputFiles: [String] = []
    /// The shared access groups that the app may use.
    public var accessGroups: [String] = []
    /// How long one call to a store may take.
    public var timeout: Duration = .seconds(10)
    /// How long after the screen locks `KeyberthLogind` locks the stores.
    public var lockGracePeriod: Duration = .seconds(10)
    /// Where `HOME`, the XDG folders and the session bus are looked up. The default is the process's environment.
    public var environment: [String: String] = ProcessInfo.processInfo.environment
    /// Called after each operation, on the caller's task. Keep it quick.
    public var diagnostics: (@Sendable (DiagnosticEvent) -> Void)?
    /// Called after this process has published, removed or blanked a widget's snapshot, to nudge a widget host that
    /// does not watch by itself. Keep it quick.
    public var reloadWidget: (@Sendable (WidgetID) -> Void)?
    /// Called when a call succeeds but the user should know more: a vault was made on a network file system, or a lock
    /// did not reach everything. Keep it quick.
    public var onWarning: (@Sendable (Finding) -> Void)?
    /// The time by which tokens expire and pending work ages. Tests replace it.
    public var now: @Sendable () -> Date = { Date() }

    /// Makes the default configuration. `app` has letters, digits, dots, hyphens and underscores.
    public init(app: String) throws { self.app = try Self.folderName(app, of: "app identifier") }

    /// Reads `$KEYBERTH_CONFIG`, else `$XDG_CONFIG_HOME/<app>/keyberth.json`, else gives the defaults.
    /// Variables such as `KEYBERTH_SESSIONS_BACKEND` and `KEYBERTH_SESSIONS_URL` override the file.
    public static func load(app: String, environment: [String: String] = ProcessInfo.processInfo.environment) throws
        -> StoreConfiguration
    {
        try read(app: app, environment: environment).checkingOAuth()
    }

    /// The same as `load(app:environment:)`, for a caller that can do without the `oauth` section.
    package static func read(app: String, environment: [String: String]) throws -> StoreConfiguration {
        if let path = environment["KEYBERTH_CONFIG"], !path.isEmpty {
            return try read(file: path, app: app, environment: environment)
        }
        var configuration: StoreConfiguration = try StoreConfiguration(app: app)
        // A service may have data folders and no home. It then has no file of this kind either.
        if let folder = try? BaseFolders(environment).configuration() {
            let path: String = "\(folder)/\(configuration.app)/keyberth.json"
            let isByVariables: Bool = environment["KEYBERTH_SESSIONS_KEY_FILE"]?.isEmpty == false
            let hasFile: Bool = try StoreError.translating {
                do {
                    return try FileStatus.of(path) != nil
                } catch let error as SystemError where isByVariables && error.kind != .danglingLink {
                    // Nor has one that is set up by variables, and whose HOME is not its own.
                    return false
                }
            }
            if hasFile { return try read(file: path, app: app, environment: environment) }
        }
        try configuration.adopt(environment)
        return configuration
    }

    /// Reads a file of JSON, in which comments are allowed. If both the file and `app` name the app, they must agree.
    /// Variables such as `KEYBERTH_SESSIONS_BACKEND` and `KEYBERTH_SESSIONS_URL` override the file.
    public static func load(
        file path: String, app: String? = nil, environment: [String: String] = ProcessInfo.processInfo.environment
    ) throws -> StoreConfiguration {
        try read(file: path, app: app, environment: environment).checkingOAuth()
    }

    /// The same for a caller that can do without the `oauth` section. `fallbackApp` counts if nothing else names the app.
    package static func read(file path: String, app: String?, fallbackApp: String? = nil, environment: [String: String])
        throws -> StoreConfiguration
    {
        do {
            let bytes: [UInt8] = try StoreError.translating {
                try OpenFile.stream(path).readAll(limit: Limits.configuration, of: "configuration")
            }
            var configuration: StoreConfiguration = try StoreConfiguration(
                parsing: bytes, at: path, app: app, fallbackApp: fallbackApp)
            configuration.inputFiles = [path]
            try configuration.adopt(environment)
            return configuration
        } catch let error as StoreError where error.code != .tooLarge {
            throw StoreError(.configuration, error.message)
        }
    }

    /// Throws if the file's `oauth` section or one of its `providers` could not be read.
    package func checkingOAuth() throws -> StoreConfiguration {
        if let fault = oauthFault ?? providerFaults.min(by: { $0.key < $1.key })?.value { throw fault }
        return self
    }

    /// The app and its backends. The environment is left out, because it may hold secrets.
    public var description: String { "\(app) (sessions: \(sessions), snapshots: \(snapshots))" }
    /// Shows `dump` no more than ``description``.
    public var customMirror: Mirror {
        Mirror(self, children: ["app": app, "sessions": sessions, "snapshots": snapshots])
    }

    /// Checks a name that becomes a folder's.
    static func folderName(_ text: String, of subject: String) throws -> String {
        let name: String = try Text.identifier(text, of: subject)
        guard !name.hasPrefix("."), name != "keyberth-groups",
            name.allSatisfy({ $0.isLetter || $0.isNumber || ".-_".contains($0) })
        else {
            throw StoreError(
                .configuration,
                "The \(subject) \(Text.quoted(name)) cannot name a folder. "
                    + "Use letters, digits, dots, hyphens and underscores, as in com.example.walks.")
        }
        return name
    }
}
