import KeyberthPluginKit

@testable import Keyberth
@testable import KeyberthOAuth
@testable import KeyberthServer

/// What servers and browsers send.
extension FuzzTarget {
    static let oauthTargets: [FuzzTarget] = [
        discovery, deviceReply, callback, loopbackRequest, endpoint, replyLines, replyHeaders, cookie,
    ]

    private static let issuer: String = "https://id.example.com"

    private static let discovery: FuzzTarget = FuzzTarget(name: "discovery") {
        texts(
            """
            {"issuer":"\(issuer)/","token_endpoint":"\(issuer)/token?a=b","revocation_endpoint":"",
            "authorization_endpoint":"\(issuer):8443/a","device_authorization_endpoint":"\(issuer)/d",
            "authorization_response_iss_parameter_supported":true}
            """)
    } run: { bytes in
        let server: Discovery = try Discovery(
            issuer: issuer, setting: "issuer", transport: CannedServer(body: bytes), timeout: .seconds(60))
        let metadata: Discovery.Metadata = try waitFor { try await server.metadata() }
        try require("a document is of its issuer") { [issuer, "\(issuer)/"].contains(metadata.issuer) }
        for kind in Endpoints.Kind.allCases {
            guard let found = try metadata.endpoint(kind.member) else { continue }
            try require("a remote issuer names only HTTPS") { found.url.lowercased().hasPrefix("https://") }
        }
    }

    private static let deviceReply: FuzzTarget = FuzzTarget(name: "device-reply") {
        texts(
            """
            {"device_code":"d","user_code":"AB-CD","verification_uri":"\(issuer)/d","expires_in":900,"interval":"5",
            "verification_uri_complete":"\(issuer)/d#AB-CD"}
            """, "device_code=d&user_code=1&verification_url=https%3A%2F%2Fexample.com&interval=1e3")
    } run: { bytes in
        var settings: OAuthSettings = OAuthSettings(tokenURL: "\(issuer)/token", clientID: "walks")
        settings.deviceURL = "\(issuer)/device"
        let client: OAuthClient = try OAuthClient(settings, transport: CannedServer(body: bytes))
        let shown: String = try waitFor {
            let prompt: DevicePrompt = try await DeviceFlow(startingAt: client).prompt
            return prompt.userCode + prompt.verificationURL + (prompt.completeURL ?? "")
        }
        try require("a prompt has no control character") { shown.utf8.allSatisfy { $0 >= 0x20 && $0 != 0x7F } }
    }

    private static let callback: FuzzTarget = FuzzTarget(name: "callback") {
        texts("https://example.com/back?code=a%2Bb&state=s+t&iss=https%3A%2F%2Fa#b", "error=access_denied&state=s")
    } run: { bytes in
        let text: String = String(decoding: bytes, as: UTF8.self)
        if let state = Callback(text)?["state"], !bytes.contains(UInt8(ascii: "#")) {
            try require("a second state is refused") { Callback("\(text)&state=\(state.count)") == nil }
        }
        let encoded: String = String(decoding: FormEncoding.encode(text.utf8), as: UTF8.self)
        try require("any code comes back as it was sent") { Callback("/back?code=\(encoded)")?["code"] ?? "" == text }
    }

    private static let loopbackRequest: FuzzTarget = FuzzTarget(name: "loopback-request") {
        texts("GET /callback?code=c&state=s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
    } run: { bytes in
        guard LoopbackListener.callback(in: bytes, at: "/callback") != nil else { return }
        try require("only a GET of the path counts") {
            bytes.split(separator: 0x20).prefix(2).joined(separator: [0x20]).starts(with: "GET /callback?".utf8)
        }
    }

    private static let endpoint: FuzzTarget = FuzzTarget(name: "endpoint") {
        texts("https://id.example.com:8443/a%20b?c=d", "http://127.0.0.1:8400/callback", "HTTP://[::1]/")
    } run: { bytes in
        let text: String = String(decoding: bytes, as: UTF8.self)
        _ = Issuer(name: text)
        if let redirect = try? LoopbackRedirect(text, section: "oauth") {
            try require("a redirect stays on this machine") {
                try Endpoint(redirect.url(port: 1), setting: "").isLoopback
            }
        }
        let parsed: Endpoint = try Endpoint(text, setting: "input")
        try require("only loopback goes unencrypted") {
            parsed.isLoopback || parsed.url.lowercased().hasPrefix("https:")
        }
    }

    /// The values of `Date` and `Retry-After`, on a line each.
    private static let replyLines: FuzzTarget = FuzzTarget(name: "reply-lines") {
        texts("HTTP/1.1 100 Continue\r\nA: b\r\n\r\nHTTP/2 429\r\nRetry-After:  5 \r\n\r\n")
    } run: { bytes in
        let reply: IncomingReply = IncomingReply(for: BlockingCall(deadline: Deadline(after: .seconds(60))))
        for line in bytes.split(separator: 0x0A) { _ = line.withUnsafeBytes(reply.take(header:)) }
        let headers: [String: String] = reply.response(isComplete: true)?.headers ?? [:]
        try require("a value is one line") { !headers.values.joined().utf8.contains(where: "\r\n".utf8.contains) }
    }

    private static let replyHeaders: FuzzTarget = FuzzTarget(name: "reply-headers") {
        texts("Fri, 15 Jan 2027 08:00:00 GMT\nFriday, 15-Jan-27 08:01:00 GMT", "2027-01-15T08:00:00.5+09:00\n120")
    } run: { bytes in
        let lines: [String] = bytes.split(separator: 0x0A).map { String(decoding: $0, as: UTF8.self) }
        let reply: HTTPTransportResponse = HTTPTransportResponse(
            status: 503, headers: Dictionary(uniqueKeysWithValues: zip(["Date", "Retry-After"], lines)),
            body: Secret(""))
        try require("a pause is at most a day") {
            reply.retryAfter.map { $0 >= .zero && $0 <= .seconds(86_400) } == true
        }
    }

    private static let cookie: FuzzTarget = FuzzTarget(name: "cookie") {
        texts("theme=dark; __Host-session=old;\t__Host-session=\(String(repeating: "0f", count: 32)) ; a")
    } run: { bytes in
        let cookie: SessionCookie = try SessionCookie(maxAge: nil)
        let header: String = String(decoding: bytes, as: UTF8.self)
        if let named = try? SessionCookie(name: header, maxAge: nil, domain: header) {
            try require("a name adds no line") { named.clearingHeader.utf8.allSatisfy { (0x20..<0x7F).contains($0) } }
        }
        guard let id = cookie.id(in: header) else { return }
        try require("an id reads back as set") { try cookie.id(in: cookie.header(setting: id)) == id }
    }
}
