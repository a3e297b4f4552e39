/// The parts of the manual page that are not drawn from the commands.
extension Manual {
    typealias Entry = (term: String, text: String)

    static let configuration: String =
        "The file is JSON, and may have comments and trailing commas. Without one, secrets and sessions go in a vault "
        + "with a key file, and snapshots in preferences. A relative path starts at the file's folder."

    static let keys: [(section: String, entries: [Entry])] = [
        ("Top level", topKeys), ("sessions and snapshots", backendKeys), ("oauth, and each of providers", providerKeys),
    ]

    private static let topKeys: [Entry] = [
        ("app", "The app's identifier."),
        ("sessions", "Where sessions, secrets and the keys of protected files are kept."),
        ("snapshots", "Where widgets' snapshots are kept."),
        ("oauth", "The provider named default."),
        ("providers", "More providers, by name."),
        ("accessGroups", "The shared groups that --group may name."),
        ("timeoutSeconds", "How long one call to a store may take. The default is 10."),
        ("lockGraceSeconds", "How long after the screen locks the stores do. The default is 10."),
    ]

    private static let backendKeys: [Entry] = [
        ("backend", "vault, secret-service, postgres or, for snapshots, preferences."),
        ("protection", "The class of what is saved. The default is afterFirstUnlock."),
        ("thisDeviceOnly", "Whether what is saved stays out of exports. The default is true, but false on postgres."),
        (
            "key",
            "What opens a vault or a database: file (the default), passphrase, secret-service, systemd-credential, tpm or portal."
        ),
        ("keyFile", "For the key file: your own file of 64 hexadecimal digits. postgres needs one."),
        ("previousKeyFile", "While the key changes: the old key's file."),
        ("credential", "For the key systemd-credential: its name. The default is keyberth.key."),
        ("url", "For postgres: a libpq connection string."),
        ("options", "poolSize, poolMode and schema for postgres; folder and group for preferences."),
    ]

    private static let providerKeys: [Entry] = [
        ("clientID", "The client. It is required."),
        ("issuer", "The server whose metadata gives the URLs that are left out."),
        ("tokenURL", "The token endpoint. It is required without issuer."),
        ("revocationURL", "Where a sign-out is told to the server."),
        ("authorizationURL, deviceURL", "Where login --browser and login --device start."),
        ("redirectURL", "Where the browser comes back to. The default is http://127.0.0.1/callback, on a free port."),
        ("clientSecretFile", "A file with the client's secret."),
        ("clientAuthentication", "basic (the default) or post."),
        ("scope, parameters", "The scope, and an object of further parameters."),
        ("timeoutSeconds", "How long to wait for the server. The default is 30."),
        ("rejectedErrors", "More answers that mean a dead refresh token."),
        ("caFile", "A PEM file of the authorities to trust, in place of the system's."),
        ("movedFrom", "Earlier token URLs or issuers, whose sessions this server takes over."),
    ]

    static let moreVariables: [Entry] = [
        (
            "KEYBERTH_SESSIONS_*, KEYBERTH_SNAPSHOTS_*",
            "With URL, KEY_SOURCE, KEY_FILE, PREVIOUS_KEY_FILE, CREDENTIAL, PROTECTION or OPTIONS: override that setting."
        ),
        (
            "KEYBERTH_OAUTH_*",
            "With ISSUER, TOKEN_URL, CLIENT_ID, REVOCATION_URL, CLIENT_SECRET_FILE or SCOPE: override that setting."
        ),
        ("KEYBERTH_TIMEOUT_SECONDS", "Overrides timeoutSeconds."),
        ("KEYBERTH_TPM", "For the key tpm: a TCTI string. The default is device:/dev/tpmrm0."),
        ("KEYBERTH_KEYRING_AUTOSTART", "With 0, a keyring that is not running is not started."),
    ]

    static let examples: [(purpose: String, lines: [String])] = [
        ("Name the app once, for all that follows:", ["export KEYBERTH_APP=com.example.walks"]),
        (
            "Store a secret without a line ending, and read it:",
            [#"printf %s "$value" | keyberth secret set apiKey"#, "keyberth secret get apiKey"]
        ),
        (
            "Store the variables of a .env file, and run a program with one of them:",
            ["keyberth secret import .env", "keyberth run --secret DB_URL=DB_URL -- ./server"]
        ),
        (
            "Sign in, and give a program a fresh access token:",
            ["keyberth login ada --device", "keyberth run --token API_TOKEN=ada -- ./sync"]
        ),
        (
            "Keep git's passwords:",
            ["git config --global credential.helper \\", "    '!keyberth --app com.example.walks credential git'"]
        ),
        (
            "Put the vault behind a passphrase from the start:",
            [
                "mkdir -p ~/.config/$KEYBERTH_APP", #"echo '{"sessions": {"key": "passphrase"}}' \"#,
                "    > ~/.config/$KEYBERTH_APP/keyberth.json", "keyberth init",
            ]
        ),
        (
            "Back up every secret and session, and restore them in another home:",
            ["keyberth export backup.kbx --include-device-only", "keyberth import backup.kbx"]
        ),
        (
            "Make a recovery code, and use it when the passphrase or key is lost:",
            ["keyberth key add recovery", "keyberth recover"]
        ),
    ]
}
