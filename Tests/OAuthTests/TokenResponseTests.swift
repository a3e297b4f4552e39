import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct TokenResponseTests {
    private let now = Date(timeIntervalSince1970: 1000)

    private func parse(_ text: String) throws -> AuthSession {
        try AuthSession(tokenResponse: Secret(text), receivedAt: now)
    }

    @Test(arguments: [
        #"{"access_token":"a/b c","refresh_token":"r","expires_in":60,"scope":"x y","token_type":"Bearer"}"#,
        #"{"access_token":"a\/b c","refresh_token":"r","expires_in":"60","scope":["x","y"],"token_type":"Bearer"}"#,
        "{\r\n\"access_token\":\"a/b c\",\"refresh_token\":\"r\",\r\n\"expires_in\":60.0,\"scope\":\"x y\","
            + "\"token_type\":\"Bearer\",\"error\":null, // saved by hand\r\n}\r\n",
        "access_token=a%2fb+c&refresh_token=r&expires_in=60&scope=x%20y&token_type=Bearer\r\n",
    ])
    func everyFormGivesTheSameSession(_ text: String) throws {
        let wanted = AuthSession(
            accessToken: Secret("a/b c"), refreshToken: Secret("r"), expiresAt: now + 60, scope: "x y",
            fields: ["token_type": Secret("Bearer")])
        for encoding in [String.Encoding.utf8, .utf16LittleEndian, .utf16BigEndian] {
            for mark in ["", "\u{FEFF}"] {
                let bytes = try #require((mark + text).data(using: encoding))
                #expect(try AuthSession(tokenResponse: Secret(bytes: bytes), receivedAt: now) == wanted)
            }
        }
    }

    @Test(arguments: [
        #"{"access_token":"a"}"#, #"{"access_token":"a","refresh_token":null,"expires_in":null}"#,
        #"{"access_token":"a","refresh_token":"","scope":""}"#, "access_token=a&refresh_token=&expires_in=",
    ])
    func whatIsEmptyIsAbsent(_ text: String) throws {
        #expect(try parse(text) == AuthSession(accessToken: Secret("a")))
    }

    @Test func lifetimesAreKeptWithinReason() throws {
        #expect(try parse(#"{"access_token":"a","expires_in":0}"#).expiresAt == now)
        #expect(try parse(#"{"access_token":"a","expires_in":-5}"#).expiresAt == now)
        #expect(try parse(#"{"access_token":"a","expires_in":1e999}"#).expiresAt == now + 100 * 365 * 86_400)
    }

    @Test(arguments: [
        ("", "empty"), ("hunter2", "line 1"), (#"["hunter2"]"#, "not a JSON object"), ("<html>hunter2", "line 1"),
        (#"{"access_token":"hunter2"#, "ends too early"), (#"{"refresh_token":"hunter2"}"#, "no access_token"),
        (#"{"access_token":["hunter2"]}"#, "access_token"), (#"{"access_token":"hunter2\r\nX: y"}"#, "one line"),
        (#"{"access_token":"a","expires_in":"hunter2"}"#, "expires_in"),
        (#"{"error":"invalid_grant","error_description":"hunter2"}"#, "invalid_grant"),
        (#"{"error":"hunter2"}"#, "an error"), ("access_token=hunter2&access_token=b", "two values"),
    ])
    func badInputIsNamedAndNeverQuoted(_ text: String, _ cause: String) throws {
        let error = try #require(throws: StoreError.self) { try parse(text) }
        #expect(error.code == .invalidInput)
        #expect(error.message.contains(cause) && !error.message.contains("hunter2"), "\(error)")
    }

    @Test(arguments: [
        #""expires_at":1800000900"#, #""expires_at":1800000900.0,"expires_in":3600"#, #""expires_on":"1800000900""#,
        #""expiry_date":1800000900000"#, #""expiresAt":"2027-01-15T08:15:00Z""#, #""expiresIn":900"#, #""expires":900"#,
        #""expiry":"2027-01-15T17:15:00.000000001+09:00""#, #""token_expiry":"2027-01-15 08:15:00""#,
        #""expiry":"2027-01-15 03:15:00 -0500 EST""#, #""access_token_expires_at":"2027-01-15T08:15:00UTC""#,
        #"".expires":"Fri, 15 Jan 2027 08:15:00 GMT""#, #""expires":"Friday, 15-Jan-27 08:15:00 GMT""#,
        #""expires_in":1800000900"#, #""expires_on":"01/15/2027 08:15:00 +00:00""#,
        #""expires":"Fri Jan 15 08:15:00 2027""#, #""created_at":1799999000,"expires_in":900,"refresh_token":"r""#,
        #""expires_in":900,"refresh_token_expires_in":5,"refresh_expires_at":1800000001,"created_at":1500000000"#,
    ])
    func theExpiryIsTakenInEachUsualForm(_ members: String) throws {
        let now = Date(timeIntervalSince1970: 1_800_000_000)
        let session = try AuthSession(tokenResponse: Secret(#"{"access_token":"a",\#(members)}"#), receivedAt: now)
        #expect(session.expiresAt == now + 900)
    }

    @Test(arguments: [
        (#"{"exp":1800000900,"sub":"~~~???"}"#, Double?.some(900)), (#"{"exp":1799999100,"iat":1799990000}"#, -900),
        (#"{"exp":1900000900,"iat":1900000000}"#, 900), (#"{"exp":"never"}"#, nil), ("{", nil),
    ])
    func aJSONWebTokenGivesItsOwnExpiry(_ claims: String, _ left: Double?) throws {
        let now = Date(timeIntervalSince1970: 1_800_000_000)
        let session = try AuthSession(tokenResponse: Secret("access_token=\(jwt(claims))"), receivedAt: now)
        #expect(session.expiresAt == left.map { now + $0 })
        let saved = Secret("access_token=\(jwt(claims))&refresh_token=r&expires_in=3600")
        #expect(try AuthSession(tokenResponse: saved, receivedAt: now).expiresAt == now + (left ?? 3600))
    }

    @Test(arguments: [#""expiry":"0001-01-01T00:00:00Z""#, #""expires_at":0"#, #""expires":0"#, #""expires":-1"#])
    func aStandInForNeverIsNoExpiry(_ member: String) throws {
        #expect(try parse(#"{"access_token":"a",\#(member)}"#).expiresAt == nil)
    }

    @Test func aHugeResponseIsRefused() {
        let error = #expect(throws: StoreError.self) { try parse(String(repeating: " ", count: 2 << 20)) }
        #expect(error?.code == .tooLarge)
    }
}
