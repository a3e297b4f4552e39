extension StoreConfiguration {
    /// Whether a variable of this name overrides a setting of a backend.
    package static func overridesBackend(_ name: String) -> Bool {
        BackendSettings.variables.contains { name == "KEYBERTH_SESSIONS_\($0)" || name == "KEYBERTH_SNAPSHOTS_\($0)" }
    }

    /// Takes the settings that the environment gives. An empty variable counts as unset, and no error shows a value.
    mutating func adopt(_ environment: [String: String]) throws {
        self.environment = environment
        let variable: (String) -> String? = { environment["KEYBERTH_\($0)"].flatMap { $0.isEmpty ? nil : $0 } }
        try sessions.adopt(named: "SESSIONS", from: variable)
        try snapshots.adopt(named: "SNAPSHOTS", from: variable)
        if let text = variable("TIMEOUT_SECONDS") {
            guard let seconds = Double(text), (0.001...86_400).contains(seconds) else {
                throw StoreError(
                    .configuration, "KEYBERTH_TIMEOUT_SECONDS must be a number of seconds from 0.001 to 86400.")
            }
            timeout = .seconds(seconds)
        }
        adoptOAuth(from: variable)
    }

    private mutating func adoptOAuth(from variable: (String) -> String?) {
        let given: [String?] = ["TOKEN_URL", "CLIENT_ID", "REVOCATION_URL", "CLIENT_SECRET_FILE", "SCOPE", "ISSUER"].map
        {
            variable("OAUTH_\($0)")
        }
        guard oauthFault == nil, given.contains(where: { $0 != nil }) else { return }
        let (hasURL, hasIssuer): (Bool, Bool) = (given[0] != nil, given[5] != nil)
        guard hasURL == hasIssuer || (hasURL ? oauth?.issuer : oauth?.tokenURL)?.isEmpty != false else {
            oauthFault = StoreError(
                .configuration,
                "The file and the environment each give one of the issuer and the token URL, which could mix two servers. "
                    + "Set both KEYBERTH_OAUTH_ISSUER and KEYBERTH_OAUTH_TOKEN_URL, or neither.")
            return
        }
        guard let url = given[0] ?? oauth?.tokenURL ?? given[5].map({ _ in "" }),
            let client = given[1] ?? oauth?.clientID
        else {
            oauthFault = StoreError(
                .configuration,
                "A KEYBERTH_OAUTH variable is set. Set KEYBERTH_OAUTH_CLIENT_ID too, "
                    + "and KEYBERTH_OAUTH_TOKEN_URL or KEYBERTH_OAUTH_ISSUER.")
            return
        }
        var settings: OAuthSettings = oauth ?? OAuthSettings(tokenURL: url, clientID: client)
        (settings.tokenURL, settings.clientID) = (url, client)
        settings.revocationURL = given[2] ?? settings.revocationURL
        settings.clientSecretFile = given[3] ?? settings.clientSecretFile
        settings.scope = given[4] ?? settings.scope
        settings.issuer = given[5] ?? settings.issuer
        oauth = settings
    }
}

extension BackendSettings {
    /// The key's source is not called `KEY`, which would invite the key itself.
    private static var texts: KeyValuePairs<String, WritableKeyPath<BackendSettings, String?>> {
        [
            "URL": \.url, "KEY_SOURCE": \.key, "KEY_FILE": \.keyFile, "PREVIOUS_KEY_FILE": \.previousKeyFile,
            "CREDENTIAL": \.credential,
        ]
    }

    fileprivate static var variables: [String] { ["BACKEND", "PROTECTION", "OPTIONS"] + texts.map(\.key) }

    fileprivate mutating func adopt(named section: String, from variable: (String) -> String?) throws {
        backend = variable("\(section)_BACKEND") ?? backend
        for (name, setting) in Self.texts {
            guard let value = variable("\(section)_\(name)") else { continue }
            guard !Self.looksLikeKey(value) else {
                throw StoreError(
                    .configuration,
                    "KEYBERTH_\(section)_\(name) seems to hold a key. Put the key in a file, and name that in KEYBERTH_\(section)_KEY_FILE."
                )
            }
            self[keyPath: setting] = value
        }
        if let name = variable("\(section)_PROTECTION") {
            do { protection = try Protection(named: name) } catch let error as StoreError {
                throw StoreError(.configuration, "In KEYBERTH_\(section)_PROTECTION: \(error.message)")
            }
        }
        for pair in variable("\(section)_OPTIONS")?.split(whereSeparator: { $0 == "," || $0.isWhitespace }) ?? [] {
            let parts: [Substring] = pair.split(separator: "=", maxSplits: 1)
            guard parts.count == 2 else {
                throw StoreError(
                    .configuration, "KEYBERTH_\(section)_OPTIONS must be pairs, as in poolSize=4,schema=walks.")
            }
            options[String(parts[0])] = String(parts[1])
        }
    }
}
