extension StoreConfiguration {
    /// Reads the content of the configuration file at `path`. A fault in one provider is kept, and not thrown.
    package init(parsing bytes: [UInt8], at path: String, app: String?, fallbackApp: String? = nil) throws {
        let keys: [String] = [
            "app", "sessions", "snapshots", "oauth", "providers", "accessGroups", "timeoutSeconds", "lockGraceSeconds",
        ]
        let json: JSON = try JSON(parsing: bytes, of: "configuration in \(path)")
        let root: ConfigurationSection = try ConfigurationSection(json, named: nil, in: path, keys: keys)
        let named: String? = try root.text("app")
        if let named, let app, named != app {
            throw root.failure(
                "app", "is \(Text.quoted(named)), but \(Text.quoted(app)) was asked for. Make them agree")
        }
        guard let app = app ?? named ?? fallbackApp else {
            throw root.failure("app", "is missing. Add it, or name the app: the command takes --app or KEYBERTH_APP")
        }
        try self.init(app: app)
        try root.section("sessions", keys: BackendSettings.keys).map { try sessions.read($0) }
        try root.section("snapshots", keys: BackendSettings.keys).map { try snapshots.read($0) }
        do {
            oauth = try root.section("oauth", keys: OAuthSettings.keys).map(OAuthSettings.init)
        } catch let error as StoreError {
            oauthFault = StoreError(.configuration, error.message)
        }
        try root.section("providers", keys: nil).map { try readProviders($0) }
        accessGroups = try root.texts("accessGroups")?.map { try Self.folderName($0, of: "access group") } ?? []
        timeout = try root.seconds("timeoutSeconds", atLeast: 0.001) ?? timeout
        lockGracePeriod = try root.seconds("lockGraceSeconds", atLeast: 0) ?? lockGracePeriod
    }

    private mutating func readProviders(_ section: ConfigurationSection) throws {
        for name in section.names {
            do {
                guard let member = try section.section(name, keys: OAuthSettings.keys) else { continue }
                let settings: OAuthSettings = try OAuthSettings(member)
                if name != Self.defaultProvider {
                    providers[name] = settings
                } else if oauth == nil, oauthFault == nil {
                    oauth = settings
                } else {
                    throw section.failure(name, "is another name for oauth. Keep one of them")
                }
            } catch let error as StoreError {
                let fault: StoreError = StoreError(.configuration, error.message)
                if name == Self.defaultProvider { oauthFault = fault } else { providerFaults[name] = fault }
            }
        }
    }
}

extension BackendSettings {
    static let keys: [String] = [
        "backend", "protection", "thisDeviceOnly", "key", "keyFile", "previousKeyFile", "credential", "url", "options",
    ]

    mutating func read(_ section: ConfigurationSection) throws {
        backend = try section.text("backend") ?? backend
        protection = try section.text("protection").map(Protection.init)
        thisDeviceOnly = try section.flag("thisDeviceOnly")
        for name in ["key", "keyFile", "previousKeyFile", "credential"]
        where try section.text(name).map(Self.looksLikeKey) == true {
            throw section.failure(name, "seems to hold a key. Put the key in a file, and name that in keyFile")
        }
        key = try section.text("key")
        keyFile = try section.path("keyFile")
        previousKeyFile = try section.path("previousKeyFile")
        credential = try section.text("credential")
        url = try section.text("url")
        options = try section.section("options", keys: nil)?.options() ?? [:]
    }
}

extension OAuthSettings {
    fileprivate static let keys: [String] = [
        "tokenURL", "revocationURL", "clientID", "clientSecretFile", "clientAuthentication", "timeoutSeconds",
        "scope", "parameters", "rejectedErrors", "caFile", "movedFrom", "issuer", "authorizationURL", "deviceURL",
        "redirectURL",
    ]

    fileprivate init(_ section: ConfigurationSection) throws {
        let issuer: String? = try section.text("issuer")
        guard let url = try section.text("tokenURL") ?? issuer.map({ _ in "" }) else {
            throw section.failure("tokenURL", "is missing. Give it, or the server's issuer")
        }
        self.init(
            tokenURL: url, revocationURL: try section.text("revocationURL"),
            clientID: try section.requiredText("clientID"))
        self.issuer = issuer
        authorizationURL = try section.text("authorizationURL")
        deviceURL = try section.text("deviceURL")
        redirectURL = try section.text("redirectURL")
        clientSecretFile = try section.path("clientSecretFile")
        clientAuthentication = try section.text("clientAuthentication")
        timeout = try section.seconds("timeoutSeconds", atLeast: 0.001) ?? timeout
        scope = try section.text("scope")
        parameters = try section.section("parameters", keys: nil)?.options() ?? [:]
        rejectedErrors = try section.textsOrNumbers("rejectedErrors") ?? []
        caFile = try section.path("caFile")
        movedFrom = try section.texts("movedFrom") ?? []
    }
}
