import FoundationEssentials
import Keyberth
import KeyberthSystem

/// The two OAuth requests, and what their replies mean.
struct OAuthClient: Sendable {
    let revocationEndpoint: Endpoint?
    private let tokenEndpoint: Endpoint
    private let identity: ClientIdentity
    private let extraParameters: [(String, Secret)]
    private let rejections: Rejections
    private let transport: any HTTPTransport
    private let timeout: Duration

    init(_ settings: OAuthSettings, secret: Secret?, transport: (any HTTPTransport)?) throws {
        guard settings.timeout > .zero else {
            throw StoreError(.configuration, "The OAuth time-out is not positive. Allow the server some seconds.")
        }
        let own: [String] =
            ["grant_type", "refresh_token", "client_id", "client_secret"] + (settings.scope == nil ? [] : ["scope"])
        if let name = own.first(where: settings.parameters.keys.contains) {
            throw StoreError(.configuration, "oauth.parameters cannot hold \(name), which is sent already. Remove it.")
        }
        tokenEndpoint = try Endpoint(settings.tokenURL, setting: "tokenURL")
        revocationEndpoint = try settings.revocationURL.map { try Endpoint($0, setting: "revocationURL") }
        identity = try ClientIdentity(settings, secret: secret)
        extraParameters =
            (settings.scope.map { [("scope", Secret($0))] } ?? [])
            + settings.parameters.sorted(by: <).map { ($0.key, Secret($0.value)) }
        rejections = try Rejections(settings.rejectedErrors)
        timeout = settings.timeout.bounded
        self.transport = transport ?? CurlTransport(caFile: settings.caFile, connectTimeout: timeout)
    }

    func refresh(_ session: AuthSession) async throws -> AuthSession {
        guard let token = session.refreshToken else {
            throw StoreError(.expired, "The access token needs a refresh, and has no refresh token. Sign in again.")
        }
        // Counting the lifetime from before the request errs on the safe side.
        let sentAt: Date = Date()
        let reply: HTTPTransportResponse = try await post(
            [("grant_type", Secret("refresh_token")), ("refresh_token", token)] + extraParameters, to: tokenEndpoint)
        let response: TokenResponse? = try? TokenResponse(reply.body, isLive: true)
        if reply.isSuccess, let session = try? response?.newSession(askedAt: sentAt, serverTime: reply.date) {
            return session
        }
        if let cause = rejections.cause(in: reply, response) {
            throw StoreError(
                .rejected, "The \(tokenEndpoint.name) rejected the refresh token (\(Text.printable(cause))).")
        }
        let error: StoreError = failure(
            reply, response, from: tokenEndpoint, advice: Rejections.advice(for: reply, response))
        guard reply.isSuccess, let next = response?.refreshToken, next != token else { throw error }
        throw PartialReply(refreshToken: next, error: error)
    }

    /// Revoking the refresh token ends the whole grant, so one request is enough.
    func revoke(_ session: AuthSession, at endpoint: Endpoint) async throws {
        let hint: Secret = Secret(session.refreshToken == nil ? "access_token" : "refresh_token")
        let reply: HTTPTransportResponse = try await post(
            [("token", session.refreshToken ?? session.accessToken), ("token_type_hint", hint)], to: endpoint)
        let response: TokenResponse? = try? TokenResponse(reply.body, isLive: true)
        if reply.isSuccess, response?.isError != true { return }
        // The token is dead already, or the server will never revoke it. Asking again would change nothing.
        if rejections.namedError(in: reply, response) != nil { return }
        if reply.isVerdict, ["invalid_token", "unsupported_token_type"].contains(response?.errorCode) { return }
        throw failure(reply, response, from: endpoint, advice: nil)
    }

    private func post(_ parameters: [(String, Secret)], to endpoint: Endpoint) async throws -> HTTPTransportResponse {
        let (extra, authorization): ([(String, Secret)], Secret?) = try await identity.proof(within: timeout)
        let pairs: [[UInt8]] = (parameters + extra).map {
            FormEncoding.encode($0.utf8) + "=".utf8 + FormEncoding.encode($1.revealBytes())
        }
        var headers: [String: Secret] = [
            "Content-Type": Secret("application/x-www-form-urlencoded"), "Accept": Secret("application/json"),
        ]
        headers["Authorization"] = authorization
        var body: [UInt8] = Array(pairs.joined(separator: "&".utf8))
        do {
            return try await transport.send(
                HTTPTransportRequest(method: "POST", url: endpoint.url, headers: headers, body: Secret(taking: &body)))
        } catch let error as StoreError where error.code != .rejected && error.code != .signedOut {
            throw error
        } catch {
            if error is CancellationError { throw error }
            // Another client's error may quote the request, and only the server can end a session.
            throw StoreError(
                .unreachable,
                "The request to the \(endpoint.name) was stopped by an error of type \(type(of: error)). Try again later."
            )
        }
    }

    private func failure(
        _ reply: HTTPTransportResponse, _ response: TokenResponse?, from endpoint: Endpoint, advice: String?
    ) -> StoreError {
        var answer: String = "status \(reply.status)"
        if let response, response.isError {
            answer += " and \(response.errorName)"
        } else if reply.isSuccess {
            answer += " and no usable token"
        }
        let remedy: String =
            if (300..<400).contains(reply.status) {
                "A redirect is not followed with a token: put the final URL in the oauth settings, and the old one in movedFrom."
            } else if response?.errorCode == "invalid_client" {
                "Check the client's identifier, secret and authentication method in the oauth settings."
            } else if let advice {
                "Check the oauth settings: it may want a scope or other parameters. \(advice)"
            } else {
                reply.isVerdict ? "Check the oauth settings, or try again later." : "Try again later."
            }
        let message: String = "The \(endpoint.name) answered with \(answer). \(remedy)"
        return reply.retryAfter.map { StoreError(.server, message, retryAfter: $0) } ?? StoreError(.server, message)
    }
}
