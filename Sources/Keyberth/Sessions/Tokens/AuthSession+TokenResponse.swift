#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

extension AuthSession {
    /// Reads an OAuth 2.0 token response (RFC 6749, section 5.1), as JSON or form-encoded, in UTF-8 or UTF-16.
    ///
    /// `expires_in` counts from `receivedAt`. An expiry under another usual name, such as `expires_at`, counts too, and
    /// so does a JSON Web Token's own. Members that have no property of their own go into ``fields``.
    /// Throws ``StoreError/Code/invalidInput``, with a message that quotes nothing of the response.
    public init(tokenResponse: Secret, receivedAt: Date) throws {
        self = try TokenResponse(tokenResponse, isLive: false).savedSession(readAt: receivedAt)
    }
}
