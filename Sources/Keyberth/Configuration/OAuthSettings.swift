/// The `oauth` section of the configuration, which `KeyberthOAuth` turns into a ``TokenAuthority``.
public struct OAuthSettings: Hashable, Sendable {
    /// The token endpoint.
    public var tokenURL: String
    /// The revocation endpoint. Without one, a sign-out is not told to the server.
    public var revocationURL: String?
    /// The client's identifier.
    public var clientID: String
    /// For a confidential client: a file that holds its secret.
    public var clientSecretFile: String?
    /// How a confidential client authenticates: `basic` (the default) or `post`.
    public var clientAuthentication: String?
    /// How long the server may take to answer. The default is 30 seconds.
    public var timeout: Duration = .seconds(30)
    /// The scope to ask for in a refresh, for a server that wants it.
    public var scope: String?
    /// Further parameters for a refresh, such as `resource`. They must hold no secret.
    public var parameters: [String: String] = [:]
    /// More answers that mean a dead refresh token: an error's code or message, or a status such as `"400"`, which
    /// stands for a reply that names no error.
    public var rejectedErrors: [String] = []
    /// A PEM file of the certificate authorities to trust, in place of the system's.
    public var caFile: String?
    /// Earlier token URLs of this server. Sessions from there are refreshed and revoked here, whatever their client.
    public var movedFrom: [String] = []

    /// Makes the settings of a public client.
    public init(tokenURL: String, revocationURL: String? = nil, clientID: String) {
        self.tokenURL = tokenURL
        self.revocationURL = revocationURL
        self.clientID = clientID
    }
}
