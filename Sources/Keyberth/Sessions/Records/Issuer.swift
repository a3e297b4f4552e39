#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// The server and client that a session's tokens came from, and the only ones that they may be sent to.
package struct Issuer: Hashable, Sendable {
    /// A token endpoint without its query, or the name that an app gave its own server.
    let server: String
    let client: String?
    /// The scheme, host and port of the revocation endpoint.
    var revocationHost: String?
    /// True if nobody said where the session came from, and this is what the configuration named when it was saved.
    var isPresumed: Bool = false

    /// The issuer behind closures that the app gave no name.
    static let unnamed: Issuer = Issuer(name: "unnamed")

    init(name: String) {
        server = Self.split(name).map { $0.host + $0.path } ?? name
        client = nil
    }

    package init(_ settings: OAuthSettings) {
        server = Issuer(name: settings.tokenURL).server
        client = settings.clientID
        revocationHost = settings.revocationURL.flatMap(Self.split)?.host
    }

    init?(json: JSON) {
        guard let server = json["server"]?.string else { return nil }
        self.server = server
        client = json["client"]?.string
        revocationHost = json["revocationHost"]?.string
        isPresumed = json["presumed"] != nil
    }

    var json: JSON {
        JSON([
            "server": .string(server), "client": client.map(JSON.string),
            "revocationHost": revocationHost.map(JSON.string), "presumed": isPresumed ? .bool(true) : nil,
        ])
    }

    /// An app's closures name no client, and answer for any.
    func isSame(as other: Issuer) -> Bool {
        server == other.server && (client == other.client || client == nil || other.client == nil)
    }

    /// Whether `other` revokes at a host that this issuer's tokens are meant for.
    func allowsRevocation(by other: Issuer) -> Bool {
        guard let recorded = revocationHost, let host = other.revocationHost else { return true }
        return host == recorded || host == Self.split(server)?.host
    }

    var description: String { Text.quoted(server) + (client.map { " for the client \(Text.quoted($0))" } ?? "") }

    private static func split(_ url: String) -> (host: String, path: String)? {
        guard let parts = URLComponents(string: url), let scheme = parts.scheme?.lowercased(),
            let host = parts.encodedHost?.lowercased()
        else { return nil }
        let port: String = parts.port.flatMap { $0 == (scheme == "https" ? 443 : 80) ? nil : ":\($0)" } ?? ""
        let path: String = parts.percentEncodedPath
        return ("\(scheme)://\(host)\(port)", path.hasSuffix("/") ? String(path.dropLast()) : path)
    }
}
