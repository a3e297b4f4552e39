#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// The credentials of one sign-in, stored as one record. It is not `Codable`, and prints no token.
public struct AuthSession: Sendable, Equatable {
    /// The token sent with requests.
    public var accessToken: Secret
    /// The token that obtains the next access token.
    public var refreshToken: Secret?
    /// When the access token expires, if that is known.
    public var expiresAt: Date?
    /// The granted scope, as the server wrote it.
    public var scope: String?
    /// Whatever else the server sent, such as `id_token`.
    public var fields: [String: Secret]

    /// Makes a session.
    public init(
        accessToken: Secret, refreshToken: Secret? = nil, expiresAt: Date? = nil, scope: String? = nil,
        fields: [String: Secret] = [:]
    ) {
        self.accessToken = accessToken
        self.refreshToken = refreshToken
        self.expiresAt = expiresAt
        self.scope = scope
        self.fields = fields
    }

    /// What a refresh spends.
    var credential: Secret { refreshToken ?? accessToken }

    /// This session after a refresh: what the reply leaves out is kept, except the expiry.
    func updated(by reply: AuthSession) -> AuthSession {
        AuthSession(
            accessToken: reply.accessToken, refreshToken: reply.refreshToken ?? refreshToken,
            expiresAt: reply.expiresAt, scope: reply.scope ?? scope, fields: fields.merging(reply.fields) { $1 })
    }
}
