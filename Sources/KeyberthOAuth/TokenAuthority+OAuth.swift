public import Keyberth
import KeyberthSystem

extension TokenAuthority {
    /// Refreshes (RFC 6749, section 6) and revokes (RFC 7009) at an OAuth 2.0 server, through libcurl.
    ///
    /// It only checks the settings. The client's secret file, if there is one, is read at each call to the server.
    public init(oauth: OAuthSettings) throws { try self.init(oauth, secret: nil, transport: nil) }

    /// The same for a confidential client whose secret is not in a file.
    public init(oauth: OAuthSettings, clientSecret: Secret) throws {
        try self.init(oauth, secret: clientSecret, transport: nil)
    }

    /// The same through the app's own HTTP client, which then decides whom to trust: `caFile` does not apply.
    public init(oauth: OAuthSettings, clientSecret: Secret? = nil, transport: any HTTPTransport) throws {
        try self.init(oauth, secret: clientSecret, transport: transport)
    }

    private init(_ settings: OAuthSettings, secret: Secret?, transport: (any HTTPTransport)?) throws {
        let client: OAuthClient = try OAuthClient(settings, secret: secret, transport: transport)
        self.init(
            refresh: { try await client.refresh($0) },
            revoke: client.revocationEndpoint.map { endpoint in
                { @Sendable in try await client.revoke($0, at: endpoint) }
            })
        timeout = settings.timeout
        issuer = Issuer(settings)
        formerServers = settings.movedFrom
        let deciding: [String?] =
            [
                settings.tokenURL, settings.revocationURL, settings.clientID, settings.clientAuthentication,
                settings.scope, settings.caFile,
            ] + settings.parameters.map { "\($0)=\($1)" }.sorted() + settings.rejectedErrors
        settingsHash = String(stableHash(deciding.map { $0 ?? "" }.joined(separator: "\n")), radix: 16)
    }
}
