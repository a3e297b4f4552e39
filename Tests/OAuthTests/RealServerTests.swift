import Foundation
import Keyberth
import KeyberthOAuth
import KeyberthTestSupport
import Synchronization
import Testing

/// The ways in which servers differ.
@Suite struct RealServerTests {
    typealias Reply = LoopbackServer.Reply

    private static let body = #"{"access_token":"new"}"#
    private static let gzipped: [UInt8] = [
        31, 139, 8, 0, 0, 0, 0, 0, 2, 3, 171, 86, 74, 76, 78, 78, 45, 46, 142, 47, 201, 207, 78, 205, 83, 178, 82, 202,
        75, 45, 87, 170, 5, 0, 29, 245, 224, 215, 22, 0, 0, 0,
    ]

    private let session = AuthSession(accessToken: Secret("a"), refreshToken: Secret("hunter2"))

    private func refresh(answering reply: Reply, _ adjust: (inout OAuthSettings) -> Void = { _ in }) async throws
        -> (result: Result<AuthSession, any Error>, request: LoopbackServer.Request?)
    {
        let server = try LoopbackServer { _ in reply }
        var settings = OAuthSettings(tokenURL: "\(server.url)/token", clientID: "walks")
        adjust(&settings)
        let authority = try TokenAuthority(oauth: settings)
        return (await Task { try await authority.refresh(session) }.result, server.requests.first)
    }

    @Test(arguments: [
        Reply(
            raw:
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n16;x=y\r\n\(body)\r\n0\r\nServer-Timing: a\r\n\r\n"
        ),
        Reply(raw: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: <a>\r\n\r\nHTTP/1.1 200 \r\n\r\n\(body)"),
        Reply(raw: "HTTP/1.0 201\nX-Folded: a\n b\nX-Empty:\n\n\(body)"),
        Reply(raw: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n16\r\n\(body)\r\n"),
        Reply(bytes: Array("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n".utf8) + gzipped),
        Reply(bytes: Array("HTTP/1.1 200 OK\r\n\r\n{\"access_token\":\"new\",\"name\":\"".utf8) + [0xE9, 0x22, 0x7D]),
        Reply(200, #"{"access_token":"new","scope":"a","scope":"b","name":"\ud83d","refresh_token":false}"#),
    ])
    func anyWholeReplyIsTaken(_ reply: Reply) async throws {
        #expect(try await refresh(answering: reply).result.get().accessToken == Secret("new"))
    }

    @Test(arguments: [
        (Reply(400, ""), "400", true), (Reply(400, #"{"message":"Invalid refresh token"}"#), "400", true),
        (Reply(400, #"{"error":"Bad Request","message":"Invalid refresh token"}"#), "Invalid refresh token", true),
        (Reply(403, #"{"error":"unauthorized_client"}"#), "unauthorized_client", true),
        (Reply(401, #"{"error":{"code":"token_dead"}}"#), "token_dead", true),
        (Reply(400, #"{"error":"invalid_client"}"#), "400", false), (Reply(400, "<html>Bad request"), "400", false),
        (Reply(401, ""), "400", false), (Reply(503, #"{"error":"token_dead"}"#), "token_dead", false),
    ])
    func otherWordsForADeadTokenCanBeConfigured(_ reply: Reply, _ entry: String, _ isRejection: Bool) async throws {
        for (entries, wanted) in [([], StoreError.Code.server), ([entry], isRejection ? .rejected : .server)] {
            let result = try await refresh(answering: reply) { $0.rejectedErrors = entries }.result
            let error = try #require(throws: StoreError.self) { try result.get() }
            #expect(error.code == wanted)
            if isRejection, entries.isEmpty { #expect(error.message.contains("oauth.rejectedErrors")) }
        }
    }

    @Test(arguments: [
        #""rejectedErrors": [503]"#, #""rejectedErrors": ["429"]"#, #""parameters": {"client_secret": "hunter2"}"#,
    ])
    func aHarmfulSettingIsRefused(_ member: String) throws {
        let home = try Sandbox()
        try home.configure(more: #""oauth": {"tokenURL": "https://id.example/t", "clientID": "a", \#(member)}"#)
        let settings = try #require(try home.configuration().oauth)
        let error = try #require(throws: StoreError.self) { try TokenAuthority(oauth: settings) }
        #expect(error.code == .configuration && !error.message.contains("hunter2"))
    }

    @Test func theScopeAndOtherParametersAreSent() async throws {
        let request = try await refresh(answering: Reply(200, Self.body)) {
            ($0.scope, $0.parameters) = ("a api://b", ["resource": "https://c/?d&e", "f g": ""])
        }.request
        #expect(request?.form["scope"] == "a api://b" && request?.form["resource"] == "https://c/?d&e")
        #expect(request?.form["f g"] == "")
    }

    @Test(arguments: [
        (429, ["Retry-After: 30"], Duration?.some(.seconds(30))), (500, [], .zero), (400, [], nil),
        (503, ["retry-after: Fri, 15 Jan 2027 08:02:00 GMT", "Date: Fri, 15 Jan 2027 08:00:00 GMT"], .seconds(120)),
        (429, ["Retry-After: soon"], .zero), (429, ["Retry-After: -1e999"], .zero), (429, ["Retry-After: nan"], .zero),
    ])
    func retryAfterIsReadInBothForms(_ status: Int, _ headers: [String], _ wanted: Duration?) async throws {
        let result = try await refresh(answering: Reply(status, "", headers: headers)).result
        #expect(try #require(throws: StoreError.self) { try result.get() }.retryAfter == wanted)
    }

    /// The server's clock is years behind, or ahead.
    @Test(
        arguments: [
            (#""access_token":"\#(jwt(#"{"iat":1500000000,"exp":1500000900}"#))""#, [String](), 900.0),
            (#""access_token":"\#(jwt(#"{"iat":4000000000,"exp":4000000900}"#))""#, [], 900.0),
            (#""access_token":"a","expires_at":1500000900"#, ["Date: Fri, 14 Jul 2017 02:40:00 GMT"], 900.0),
            (#""access_token":"a","expires_at":1500000900,"expires_in":700"#, [], 700.0),
            (#""access_token":"a","expires_at":1500000900"#, [], 300.0),
        ] as [(String, [String], Double)])
    func aNewTokensLifetimeDoesNotDependOnTheClocks(_ members: String, _ headers: [String], _ lifetime: Double)
        async throws
    {
        let before = Date()
        let expiry = try await refresh(answering: Reply(200, "{\(members)}", headers: headers)).result.get().expiresAt
        #expect((before + lifetime...Date() + lifetime).contains(try #require(expiry)))
    }

    @Test func anAppCanBringItsOwnClient() async throws {
        struct Leaky: Error { let token = "hunter2" }
        final class Client: HTTPTransport {
            let requests = Mutex<[HTTPTransportRequest]>([])

            func send(_ request: HTTPTransportRequest) async throws -> HTTPTransportResponse {
                guard
                    requests.withLock({
                        $0.append(request)
                        return $0.count
                    }) == 1
                else { throw Leaky() }
                return HTTPTransportResponse(status: 200, body: Secret(RealServerTests.body))
            }
        }
        let (client, settings) = (Client(), OAuthSettings(tokenURL: "https://id.example/t", clientID: "walks"))
        let authority = try TokenAuthority(oauth: settings, clientSecret: Secret("s"), transport: client)
        #expect(try await authority.refresh(session).accessToken == Secret("new"))
        let request = try #require(client.requests.withLock { $0.first })
        #expect(request.method == "POST" && request.url == settings.tokenURL)
        #expect(request.headers["Authorization"] == Secret("Basic d2Fsa3M6cw=="))
        #expect(request.body == Secret("grant_type=refresh_token&refresh_token=hunter2"))
        let error = try await #require(throws: StoreError.self) { try await authority.refresh(session) }
        #expect(!"\(request) \(error)".contains("hunter2"))
    }
}
