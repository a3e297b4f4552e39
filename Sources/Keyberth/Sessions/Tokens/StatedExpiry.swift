#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// When an access token ends, as a moment on its server's clock.
struct StatedExpiry {
    /// Names are compared by their letters alone, in lower case, so `expires_at` stands for `expiresAt` too.
    private static let endings: [String] = [
        "expiresat", "expireson", "expiry", "expirydate", "expirytime", "expires", "expireat", "expiretime",
        "expiration", "expirationdate", "expirationtime", "expiresatms", "exp",
    ]

    let date: Date
    /// When the same clock says that the token was made.
    let issuedAt: Date?

    /// From the members of a token response or a saved token file.
    init?(members: some Sequence<(key: String, value: String)>) {
        guard let date = Self.values(named: Self.endings, in: members).compactMap(Timestamp.date).first else {
            return nil
        }
        self.date = date
        issuedAt = Self.issue(in: members)
    }

    /// From a JSON Web Token's claims. The signature is not checked: they only decide when to refresh.
    init?(token: Secret) {
        guard token.withBytes({ $0.starts(with: "ey".utf8) }) else { return nil }
        let parts: [Substring] = token.revealText()?.split(separator: ".", omittingEmptySubsequences: false) ?? []
        guard parts.count == 3 else { return nil }
        let digits: String = String(parts[1].map { $0 == "-" ? "+" : $0 == "_" ? "/" : $0 })
        guard let payload = Data(base64Encoded: digits + String(repeating: "=", count: -digits.count & 3)),
            let claims = try? JSON(parsingLeniently: Array(payload), of: "token"),
            let date = claims["exp"]?.scalarText.flatMap(Timestamp.date)
        else { return nil }
        self.date = date
        issuedAt = claims["iat"]?.scalarText.flatMap(Timestamp.date)
    }

    /// The expiry of a token of unknown age. One that was made in the future shows that the own clock is behind.
    func ofSavedToken(at now: Date) -> Date {
        guard let issuedAt, issuedAt > now, issuedAt < date else { return date }
        return now + date.timeIntervalSince(issuedAt)
    }

    /// The expiry, on the own clock, of a token that was obtained at `now`, when the server's clock read `serverTime`.
    func ofNewToken(at now: Date, serverTime: Date?) -> Date {
        let lifetimes: [Double] = [issuedAt, serverTime].compactMap { $0.map(date.timeIntervalSince) }
        if let lifetime = lifetimes.filter({ $0 > 0 }).min() { return now + lifetime }
        // A new token that seems to have expired shows that the clocks differ. Believing it would refresh at each call.
        return date > now ? date : now + 300
    }

    private static func issue(in members: some Sequence<(key: String, value: String)>) -> Date? {
        values(named: ["issuedat", "issued", "createdat", "obtainedat", "iat"], in: members)
            .compactMap(Timestamp.date).first
    }

    /// The values of the members with one of these names, in the order of the names. A name may start with `token`
    /// or `access_token`.
    static func values(named names: [String], in members: some Sequence<(key: String, value: String)>) -> [String] {
        members.compactMap { key, value -> (rank: Int, key: String, value: String)? in
            var letters: Substring = key.lowercased().filter(\.isLetter)[...]
            for prefix in ["accesstoken", "token"] where letters.hasPrefix(prefix) { letters.removeFirst(prefix.count) }
            return names.firstIndex { $0 == letters }.map { ($0, key, value) }
        }
        .sorted { ($0.rank, $0.key) < ($1.rank, $1.key) }.map(\.value)
    }
}

extension SessionRecord {
    /// The session's expiry or, if it was stored without one, what its token or its fields say.
    var expiry: Date? {
        if let known = session.expiresAt { return known }
        // After a refresh, the fields may be those of an earlier token.
        if let refreshedAt {
            return StatedExpiry(token: session.accessToken)?.ofNewToken(at: refreshedAt, serverTime: nil)
        }
        let members: [(key: String, value: String)] = session.fields.compactMap { name, value in
            value.count <= 64 ? value.revealText().map { (name, $0) } : nil
        }
        return (StatedExpiry(members: members) ?? StatedExpiry(token: session.accessToken))?.date
    }
}
