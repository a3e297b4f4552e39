import Foundation
import Keyberth
import KeyberthHarness
import KeyberthOAuth
import KeyberthTestSupport
import Testing

@Suite struct OAuthClientTests {
    typealias Reply = LoopbackServer.Reply

    private let session = AuthSession(accessToken: Secret("access-hunter2"), refreshToken: Secret("hunter2 +/&=é"))
    private let success = Reply(
        200, #"{"access_token":"new"}"#, headers: ["Set-Cookie: id=1", "Cache-Control: max-age=99"])

    private func settings(_ url: String) -> OAuthSettings {
        OAuthSettings(tokenURL: "\(url)/token", revocationURL: "\(url)/revoke", clientID: "my:app")
    }

    private func failure(refreshingAt settings: OAuthSettings, _ session: AuthSession? = nil) async throws -> StoreError
    {
        let authority = try TokenAuthority(oauth: settings)
        return try await #require(throws: StoreError.self) { try await authority.refresh(session ?? self.session) }
    }

    @Test func aPublicClientSendsItsIdentifierAndKeepsNoState() async throws {
        let server = try LoopbackServer { _ in success }
        let authority = try TokenAuthority(oauth: settings(server.url))
        for _ in 0..<2 { #expect(try await authority.refresh(session).accessToken == Secret("new")) }
        #expect(server.requests.count == 2)
        for request in server.requests {
            #expect(
                request.body == "grant_type=refresh_token&refresh_token=hunter2+%2B%2F%26%3D%C3%A9&client_id=my%3Aapp")
            #expect(request.headers["content-type"] == "application/x-www-form-urlencoded")
            #expect(request.headers["cookie"] == nil && request.headers["authorization"] == nil)
        }
    }

    @Test func basicAuthenticationIsFormEncodedFirst() async throws {
        let server = try LoopbackServer { _ in success }
        _ = try await TokenAuthority(oauth: settings(server.url), clientSecret: Secret("s e:c")).refresh(session)
        let request = try #require(server.requests.first)
        #expect(request.headers["authorization"] == "Basic " + Data("my%3Aapp:s+e%3Ac".utf8).base64EncodedString())
        #expect(request.form.keys.sorted() == ["grant_type", "refresh_token"])
    }

    @Test func aSecretFileIsReadWhenItIsNeeded() async throws {
        let (server, sandbox) = (try LoopbackServer { _ in success }, try Sandbox())
        var settings = settings(server.url)
        settings.clientAuthentication = "POST"
        settings.clientSecretFile = "\(sandbox.home.path)/secret"
        #expect(try await failure(refreshingAt: settings).code == .configuration)
        try sandbox.write("\u{FEFF}s e:c\r\n", to: "secret")
        _ = try await TokenAuthority(oauth: settings).refresh(session)
        #expect(server.requests.map(\.form["client_secret"]) == ["s e:c"])
        #expect(server.requests.first?.headers["authorization"] == nil)
        withExtendedLifetime(sandbox) {}
    }

    @Test(arguments: [
        (Reply(400, #"{"error":"invalid_grant","error_description":"hunter2"}"#), StoreError.Code.rejected),
        (Reply(200, #"{"error":"invalid_grant"}"#), .rejected), (Reply(200, "error=invalid_grant"), .rejected),
        (Reply(401, #"{"error":"invalid_grant"}"#, headers: [#"WWW-Authenticate: Basic realm="x""#]), .rejected),
        (Reply(200, "error=bad_refresh_token"), .rejected), (Reply(400, ""), .server),
        (Reply(200, #"{"ok":false,"error":"invalid_refresh_token"}"#), .rejected),
        (Reply(200, #"{"error":"server_error"}"#), .server),
        (Reply(raw: "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"access_token\":\"hunter2"), .server),
        (Reply(401, #"{"error":"invalid_client"}"#, headers: [#"WWW-Authenticate: Basic realm="x""#]), .server),
        (Reply(401, "", headers: ["WWW-Authenticate: Bearer"]), .server), (Reply(401, ""), .server),
        (Reply(500, #"{"error":"invalid_grant"}"#), .server), (Reply(429, #"{"error":"invalid_grant"}"#), .server),
        (Reply(400, #"{"error":"hunter2\u001b[2J","error_description":"invalid_grant"}"#), .server),
        (Reply(400, #"{"access_token":"hunter2"}"#), .server), (Reply(200, "<html>invalid_grant hunter2"), .server),
        (Reply(200, ""), .server), (Reply(204, ""), .server), (Reply(302, ""), .server), (Reply(raw: ""), .server),
        (Reply(raw: "hunter2\r\n\r\n"), .server),
        (Reply(raw: "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\naccess_token=hunter2"), .server),
    ])
    func onlyAVerdictOnTheTokenIsARejection(_ reply: Reply, _ code: StoreError.Code) async throws {
        let server = try LoopbackServer { _ in reply }
        let error = try await failure(refreshingAt: settings(server.url))
        #expect(error.code == code, "\(error)")
        #expect(!error.message.contains("hunter2") && !error.message.contains("\u{1B}"))
        #expect(server.requests.count == 1)
    }

    @Test func aRotatedTokenIsKeptDespiteAnUnreadableLifetime() async throws {
        let server = try LoopbackServer { _ in
            Reply(200, #"{"access_token":"a","refresh_token":"r","expires_in":"soon"}"#)
        }
        let next = try await TokenAuthority(oauth: settings(server.url)).refresh(session)
        #expect(next == AuthSession(accessToken: Secret("a"), refreshToken: Secret("r")))
        #expect(server.requests.count == 1)
    }

    @Test(arguments: [301, 302, 303, 307, 308]) func noRedirectIsFollowed(_ status: Int) async throws {
        let elsewhere = try LoopbackServer { _ in success }
        let server = try LoopbackServer { _ in Reply(status, "", headers: ["Location: \(elsewhere.url)/token"]) }
        let error = try await failure(refreshingAt: settings(server.url))
        #expect(error.code == .server && error.message.contains("redirect"))
        #expect(server.requests.count == 1 && elsewhere.requests.isEmpty)
    }

    @Test func aHugeReplyIsCutOff() async throws {
        let server = try LoopbackServer { _ in Reply(200, String(repeating: " ", count: 8 << 20)) }
        #expect(try await failure(refreshingAt: settings(server.url)).message.contains("limit of 1 MiB"))
        #expect(server.requests.count == 1)
    }

    @Test func httpsNeverFallsBackToPlainText() async throws {
        let server = try LoopbackServer { _ in success }
        #expect(try await failure(refreshingAt: settings("https://127.0.0.1:\(server.port)")).code == .server)
        #expect(server.requests.isEmpty)
    }

    @Test func aServerThatRefusesConnectionsIsUnreachable() async throws {
        let server = try LoopbackServer(isListening: false) { _ in success }
        #expect(try await failure(refreshingAt: settings(server.url)).code == .unreachable)
        #expect(server.requests.isEmpty)
    }

    @Test func aSlowRequestCanBeCancelled() async throws {
        let server = try TokenServer()
        server.hold("ada")
        let session = AuthSession(accessToken: Secret("a"), refreshToken: Secret("refresh-ada-0"))
        let call = Task { try await TokenAuthority(oauth: server.settings).refresh(session) }
        try await waitUntil("the request") { server.refreshes.count == 1 }
        call.cancel()
        await #expect(throws: CancellationError.self) { try await call.value }
        server.release()
    }

    @Test func manySlowRequestsAreAllInFlightAtOnce() async throws {
        let server = try TokenServer()
        let authority = try TokenAuthority(oauth: server.settings)
        let calls = (0..<20).map { index in
            server.hold("g\(index)")
            let session = AuthSession(accessToken: Secret("a"), refreshToken: Secret("refresh-g\(index)-0"))
            return Task { try await authority.refresh(session) }
        }
        try await waitUntil("all requests") { server.refreshes.count == 20 }
        server.release()
        for (index, call) in calls.enumerated() {
            #expect(try await call.value.accessToken == Secret("access-g\(index)-1"))
        }
    }

    @Test func withoutARefreshTokenTheSessionIsExpired() async throws {
        let server = try LoopbackServer { _ in success }
        let error = try await failure(refreshingAt: settings(server.url), AuthSession(accessToken: Secret("a")))
        #expect(error.code == .expired && server.requests.isEmpty)
    }

    @Test(arguments: [
        (Reply(200, ""), true), (Reply(204, ""), true), (Reply(400, #"{"error":"invalid_token"}"#), true),
        (Reply(400, #"{"error":"unsupported_token_type"}"#), true), (Reply(503, ""), false), (Reply(404, ""), false),
        (Reply(200, #"{"error":"server_error"}"#), false), (Reply(401, #"{"error":"invalid_client"}"#), false),
    ])
    func revocationIsDoneOnlyWhenTheServerSaysSo(_ reply: Reply, _ isDone: Bool) async throws {
        let server = try LoopbackServer { _ in reply }
        let revoke = try #require(TokenAuthority(oauth: settings(server.url)).revoke)
        for session in [session, AuthSession(accessToken: Secret("only"))] {
            #expect(((try? await revoke(session)) != nil) == isDone)
        }
        #expect(server.requests.map(\.path) == ["/revoke", "/revoke"])
        #expect(server.requests.map(\.form["token"]) == ["hunter2 +/&=é", "only"])
        #expect(server.requests.map(\.form["token_type_hint"]) == ["refresh_token", "access_token"])
    }

    /// Making an authority sends nothing, so none of these names is ever looked up.
    @Test(arguments: [
        ("https://id.example/t", true), ("http://localhost:1/t", true), ("HTTP://127.0.0.2/t", true),
        ("http://[::1]:1/t", true), ("http://id.example/t", false), ("http://127.0.0.1.example/t", false),
        ("http://localhost.example/t", false), ("http://localhost@id.example/t", false), ("file:///t", false),
        ("https://me:hunter2@id.example/t", false), ("id.example/t", false), ("", false), ("https://a b/", false),
    ])
    func plainHTTPIsOnlyForLoopback(_ url: String, _ isAccepted: Bool) {
        let forms = [
            OAuthSettings(tokenURL: url, clientID: "a"),
            OAuthSettings(tokenURL: "https://id.example/t", revocationURL: url, clientID: "a"),
        ]
        for settings in forms {
            do {
                _ = try TokenAuthority(oauth: settings)
                #expect(isAccepted)
            } catch {
                #expect(
                    !isAccepted && (error as? StoreError)?.code == .configuration && !"\(error)".contains("hunter2"))
            }
        }
    }

    @Test(arguments: [("basik", #"Did you mean "basic""#), ("post", "clientSecretFile")])
    func aWrongAuthenticationMethodIsNamed(_ method: String, _ hint: String) {
        var settings = settings("https://id.example")
        settings.clientAuthentication = method
        let error = #expect(throws: StoreError.self) { try TokenAuthority(oauth: settings) }
        #expect(error?.message.contains(hint) == true)
    }
}
