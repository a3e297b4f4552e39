import Foundation
import Keyberth
import Synchronization

/// A strict OAuth server on loopback: it rotates refresh tokens, and revokes a whole grant if one is used twice.
///
/// The tokens of the grant `ada` are `access-ada-0` and `refresh-ada-0`, then `access-ada-1` and so on.
package final class TokenServer: Sendable {
    private struct State {
        var serials: [String: Int] = [:]
        var deadGrants: Set<String> = []
        var script: [LoopbackServer.Reply] = []
        var held: Set<String> = []
        var isRevocationDown = false
        var revoked: [String] = []
        var refreshes: [String] = []
    }

    private final class Shared: Sendable {
        let state = Mutex(State())
    }

    private let shared = Shared()
    private let server: LoopbackServer

    /// Its tokens last for `lifetime` seconds, and each reply takes `delay`.
    package init(lifetime: Int = 3600, delay: Duration = .zero) throws {
        server = try LoopbackServer { [shared] request in
            defer { usleep(UInt32(delay / .microseconds(1))) }
            return Self.answer(request, shared, lifetime: lifetime)
        }
    }

    deinit { release() }

    package var settings: OAuthSettings {
        OAuthSettings(tokenURL: "\(server.url)/token", revocationURL: "\(server.url)/revoke", clientID: "walks")
    }

    /// The `oauth` member of a configuration file.
    package func configuration(timeout: Double = 60) -> String {
        let urls = #""tokenURL": "\#(server.url)/token", "revocationURL": "\#(server.url)/revoke""#
        return #""oauth": { \#(urls), "clientID": "walks", "timeoutSeconds": \#(timeout) }"#
    }

    /// The refresh tokens that were presented, in order. Each is listed once the server has decided on its reply.
    package var refreshes: [String] { shared.state.withLock { $0.refreshes } }
    /// The tokens that were revoked, in order.
    package var revoked: [String] { shared.state.withLock { $0.revoked } }

    /// The grants that were revoked, or of which a refresh token was used twice.
    package var deadGrants: Set<String> { shared.state.withLock { $0.deadGrants } }

    /// A token response of the grant.
    package static func response(_ grant: String, serial: Int = 0, lifetime: Int = 3600) -> String {
        let tokens = #""access_token": "access-\#(grant)-\#(serial)", "refresh_token": "refresh-\#(grant)-\#(serial)""#
        return #"{ \#(tokens), "token_type": "Bearer", "expires_in": \#(lifetime) }"#
    }

    /// Answers the next refreshes with these replies, and rotates nothing for them.
    package func script(_ replies: LoopbackServer.Reply...) { shared.state.withLock { $0.script += replies } }
    /// Keeps back the replies to the grant's refreshes until ``release()``. They take effect at once.
    package func hold(_ grant: String) { shared.state.withLock { _ = $0.held.insert(grant) } }
    package func release() { shared.state.withLock { $0.held = [] } }
    package func setRevocationDown(_ isDown: Bool) { shared.state.withLock { $0.isRevocationDown = isDown } }

    private static func answer(_ request: LoopbackServer.Request, _ shared: Shared, lifetime: Int)
        -> LoopbackServer.Reply
    {
        let token = request.form["refresh_token"] ?? request.form["token"] ?? ""
        let parts = token.split(separator: "-").map(String.init)
        guard parts.count == 3 else { return .init(400, #"{"error": "invalid_request"}"#) }
        let grant = parts[1]
        if request.path == "/revoke" {
            return shared.state.withLock { state in
                if state.isRevocationDown { return .init(503, "") }
                state.revoked.append(token)
                state.deadGrants.insert(grant)
                return .init(200, "")
            }
        }
        let reply: LoopbackServer.Reply = shared.state.withLock { state in
            state.refreshes.append(token)
            if !state.script.isEmpty { return state.script.removeFirst() }
            let serial = state.serials[grant] ?? 0
            if Int(parts[2]) != serial { state.deadGrants.insert(grant) }
            if state.deadGrants.contains(grant) { return .init(400, #"{"error": "invalid_grant"}"#) }
            state.serials[grant] = serial + 1
            return .init(200, response(grant, serial: serial + 1, lifetime: lifetime))
        }
        while shared.state.withLock({ $0.held.contains(grant) }) { usleep(5000) }
        return reply
    }
}
