#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// What a token server answered: a session or an error.
package struct TokenResponse {
    /// The only text of a server's that reaches a message. Anything else that it writes could echo a token.
    private static let knownErrors: Set<String> = [
        "invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type",
        "invalid_scope", "unsupported_token_type", "invalid_token", "access_denied", "server_error",
        "temporarily_unavailable", "authorization_pending", "slow_down", "expired_token", "interaction_required",
        "login_required", "consent_required", "invalid_target", "invalid_dpop_proof", "use_dpop_nonce",
        "bad_refresh_token", "bad_verification_code", "incorrect_client_credentials", "invalid_refresh_token",
        "authorization_declined",
    ]

    /// Without those that are null or empty, which servers send for "none".
    private let members: [String: JSON]

    /// A reply that `isLive` cannot be asked for again, so it is read even if it repeats a member or garbles some text.
    package init(_ body: Secret, isLive: Bool) throws {
        try Limits.check(body.count, of: "token response", against: Limits.secret)
        var bytes: [UInt8] = body.revealBytes()
        defer { Secret.wipe(&bytes) }
        let subject: String = "token response"
        let found: [JSON.Member]
        if let form = Text.utf8(from: bytes).flatMap(FormEncoding.decode) {
            found = form.map { JSON.Member($0.name, .string($0.value)) }
        } else {
            let json: JSON =
                isLive ? try JSON(parsingLeniently: bytes, of: subject) : try JSON(parsing: bytes, of: subject)
            guard let object = json.members else { throw Self.failure("is not a JSON object") }
            found = object
        }
        members = try Dictionary(
            found.filter { $0.value != .null && $0.value != .string("") }.map { ($0.key, $0.value) }
        ) {
            guard $0 == $1 || isLive else { throw Self.failure("gives one parameter two values") }
            return $1
        }
    }

    /// Whether it reports a failure, as some servers do under status 200.
    package var isError: Bool { members["error"].map { $0 != .bool(false) } ?? false }

    /// The error code, if it is a well-known one.
    package var errorCode: String? { members["error"]?.string.flatMap { Self.knownErrors.contains($0) ? $0 : nil } }

    /// An error that came by another way than a token response, if it is a well-known one.
    package static func known(_ error: String) -> String? { knownErrors.contains(error) ? error : nil }

    /// The error in words that are safe to show.
    package var errorName: String { errorCode.map { "the error \($0)" } ?? "an error of its own" }

    /// Each text by which a server may name its error. They are for comparing, never for showing.
    package var errorTexts: [String] {
        ["error", "error_code", "errorCode", "code", "type", "message", "error_description"].flatMap { name in
            [members[name]?.scalarText, members["error"]?[name]?.scalarText].compactMap { $0 }
        }
    }

    /// A member as text. It is the server's own, so it must be made printable before it is shown.
    package func text(_ name: String) -> String? { members[name]?.scalarText }

    /// The next refresh token, if it names a usable one.
    package var refreshToken: Secret? { try? token("refresh_token") }

    /// The session in a response of unknown age, such as another program's token file.
    package func savedSession(readAt now: Date) throws -> AuthSession {
        guard members["expires_in"] == nil || lifetime(at: now) != nil else {
            throw Self.failure("has an expires_in that is not a number of seconds")
        }
        var session: AuthSession = try session(refreshToken: try token("refresh_token"))
        // A member such as `created_at` may be the grant's or the user's, so nothing counts from it.
        let counted: Date? = lifetime(at: now).map(now.addingTimeInterval)
        let isTokenAsked: Bool = counted == nil || session.refreshToken != nil
        let stated: StatedExpiry? =
            StatedExpiry(members: texts) ?? (isTokenAsked ? StatedExpiry(token: session.accessToken) : nil)
        session.expiresAt = [counted, stated?.ofSavedToken(at: now)].compactMap { $0 }.min()
        return session
    }

    /// The session in the reply to a request that was sent at `now`. What is unreadable counts as left out, so that a
    /// rotated token is not dropped for its sake.
    package func newSession(askedAt now: Date, serverTime: Date?) throws -> AuthSession {
        var session: AuthSession = try session(refreshToken: refreshToken)
        session.expiresAt =
            lifetime(at: now).map(now.addingTimeInterval)
            ?? (StatedExpiry(members: texts) ?? StatedExpiry(token: session.accessToken))?
            .ofNewToken(at: now, serverTime: serverTime)
        return session
    }

    private func session(refreshToken: Secret?) throws -> AuthSession {
        guard let accessToken = try token("access_token") else {
            throw Self.failure(isError ? "holds \(errorName) and no access_token" : "has no access_token")
        }
        let scope: JSON? = members["scope"]
        let own: Set<String> = ["access_token", "refresh_token", "expires_in", "scope"]
        return AuthSession(
            accessToken: accessToken, refreshToken: refreshToken,
            scope: scope?.string ?? scope?.elements?.compactMap(\.string).joined(separator: " "),
            fields: members.filter { !own.contains($0.key) && !$0.key.hasPrefix(SecretID.reservedPrefix) }.mapValues {
                Secret($0.string ?? $0.text)
            })
    }

    private var texts: [(key: String, value: String)] {
        members.compactMap { name, value in value.scalarText.map { (name, $0) } }
    }

    private func lifetime(at now: Date) -> Double? {
        func seconds(_ names: [String]) -> [Double] {
            StatedExpiry.values(named: names, in: texts).compactMap { Double($0.filter { !$0.isWhitespace }) }
        }

        // Under these other names, a large number is a moment, and zero means "never".
        let found: Double? =
            seconds(["expiresin"]).first ?? seconds(["expires", "expiry", "expiration"]).first { $0 > 0 && $0 < 1e9 }
        let year: Double = 365 * 86_400
        // Some servers put the moment itself here.
        if let left = found.map({ $0 - now.timeIntervalSince1970 }), found ?? 0 >= 1e9, abs(left) < year {
            return max(left, 0)
        }
        return found.flatMap { $0.isNaN ? nil : min(max($0, 0), 100 * year) }
    }

    private func token(_ name: String) throws -> Secret? {
        guard let value = members[name] else { return nil }
        // A line break in a token would end the header that it is put in.
        guard let text = value.string, text.utf8.allSatisfy({ $0 >= 0x20 && $0 != 0x7F }) else {
            throw Self.failure("gives \(name) a value that is not one line of text")
        }
        return Secret(text)
    }

    private static func failure(_ problem: String) -> StoreError {
        StoreError(
            .invalidInput,
            #"The token response \#(problem). It should look like {"access_token": "…", "expires_in": 3600}."#)
    }
}
