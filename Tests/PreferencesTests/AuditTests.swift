import Foundation
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import Keyberth

@Suite struct AuditTests {
    static let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ.c2lnbmF0dXJl"

    let sandbox: Sandbox

    init() throws { sandbox = try Sandbox.configured() }

    private func audit(_ json: String) async throws -> CredentialAudit {
        try await CredentialAudit(file: sandbox.write(json, to: "prefs.json"))
    }

    private func secret(_ name: String) async throws -> Secret? {
        try await sandbox.open().secrets.read(SecretID(service: Sandbox.app, account: name)).get()?.value
    }

    @Test func namesCredentialsByKey() async throws {
        let keys = [
            "access_token", "refreshToken", "PASSWORD", "clientSecret", "api-key", "APIKey", "com.example.authToken",
            "password2", "tokenData", "token.ada", "passwordForAda", "db_pwd", "OAuthToken", "privateKeyPEM",
        ]
        let found = try await audit("{" + keys.map { "\"\($0)\": \"x1\"," }.joined() + "}")
        #expect(found.matches.map(\.name) == keys)
    }

    @Test func namesCredentialsByForm() async throws {
        let found = try await audit(
            """
            {"a": "\(Self.jwt)", "b": ["x", "-----BEGIN RSA PRIVATE KEY-----\\nMII"], "c": "postgres://ada:pw@db/walks",
             "d": "{\\"refresh_token\\": \\"r\\"}", "credentials": {"user": "ada", "access": "x1"},
             "\(Self.jwt)": {"password": "x"}}
            """)
        #expect(found.matches.map(\.name) == ["a", "b.1", "c", "d", "credentials.access", "5.password"])
        var text = "\(found)"
        dump(found, to: &text)
        #expect(!text.contains("eyJ"))
    }

    @Test func aLongKeyIsPaidForOnceAndItsValuesKeepTheirNames() async throws {
        let key = String(repeating: "x", count: 500_000) + "Token"
        let found = try await audit("{\"\(key)\": [" + String(repeating: "\"ab\",", count: 20_000) + "]}")
        #expect(found.matches.count == 20_000)
        let whole = "\(key).19999"
        #expect(found.matches.last?.name == "\(String(stableHash(whole), radix: 16))-\(whole.suffix(56))")
    }

    @Test(arguments: [("[", "0,", "0]"), ("[/*\"*/", "0,", "0]"), ("{\"a\": \"[", "0,", "0]\"}")])
    func tooManyValuesAreRefusedBeforeTheyAreParsed(_ start: String, _ value: String, _ end: String) async throws {
        let error = await failure { _ = try await audit(start + String(repeating: value, count: 1_000_000) + end) }
        #expect(error?.code == .tooLarge && error?.message.contains("1000000 values") == true)
    }

    @Test func everyFormatSpendsTheOneBudget() throws {
        let list = Array(0..<20_000)
        let files = try [.xml, .binary].map {
            try PropertyListSerialization.data(fromPropertyList: list, format: $0, options: 0)
        }
        for file in files + [try JSONEncoder().encode(list)] {
            #expect(try PlainFile(parsing: Array(file), of: "file").root.children.count == list.count)
            var small = AuditBudget(forFileOf: 0, subject: "file")
            let error = #expect(throws: StoreError.self) {
                try PlainFile(parsing: Array(file), of: "file", budget: &small)
            }
            #expect(error?.code == .tooLarge)
        }
    }

    @Test func sharedPropertyListsInsideDataAreRefusedAsOne() async throws {
        /// Three levels of lists, each naming the next 14 times, over one piece of data.
        func wrap(_ data: [UInt8]) -> [UInt8] {
            var file = Array("bplist00".utf8)
            for next: UInt8 in 1...3 { file += [0xAE] + [UInt8](repeating: next, count: 14) }
            file += [0x4F, 0x10, UInt8(data.count)] + data
            let table = file.count
            file += [8, 23, 38, 53, 0, 0, 0, 0, 0, 0, 1, 1]
            for number in [4, 0, table] { withUnsafeBytes(of: UInt64(number).bigEndian) { file += $0 } }
            return file
        }
        let path = "\(sandbox.home.path)/nested.plist"
        try AtomicFile.write(wrap([1]), to: path, underLock: false)
        #expect(try await CredentialAudit(file: path).matches.isEmpty)
        try AtomicFile.write(wrap(wrap(wrap([1]))), to: path, underLock: false)
        #expect(await failure { _ = try await CredentialAudit(file: path) }?.code == .tooLarge)
    }

    @Test func leavesOrdinarySettingsAlone() async throws {
        let found = try await audit(
            """
            {"tokenCount": 3, "token_type": "Bearer", "tokenURL": "https://id.example.com:8443/token", "password": "",
             "rememberPassword": true, "showPassword": "false", "passwordHint": "pet", "tokenizer": "bpe",
             "nextPageToken": "abc", "secretSanta": "Bob", "key": "C major", "token.expiry": "2030", "compass": "N",
             "publicKey": "-----BEGIN PUBLIC KEY-----", "repository": "ssh://git@example.com/x"}
            """)
        #expect(found.matches.map(\.name) == [])
    }

    @Test(arguments: [PropertyListSerialization.PropertyListFormat.xml, .binary])
    func aMoveKeepsThePropertyListsFormatAndAllElse(_ format: PropertyListSerialization.PropertyListFormat) async throws
    {
        var plain: [String: Any] = [
            "tokenCount": 3, "ratio": 1.0, "on": true, "day": Date(timeIntervalSince1970: 1e9), "이름": "산책 <&>",
            "icon": Data([0, 1, 2]), "long": Array(0..<300), "empty": [String](),
        ]
        var full = plain
        full["access_token"] = "hunter2 <&> 비밀"
        full["saved"] = Data(#"{"password":"hunter3"}"#.utf8)
        full["accounts"] = [["name": "ada", "id": Self.jwt]]
        plain["accounts"] = [["name": "ada"]]
        let url = URL(filePath: "\(sandbox.home.path)/prefs.plist")
        try PropertyListSerialization.data(fromPropertyList: full, format: format, options: 0).write(to: url)
        chmod(url.path, 0o640)

        let found = try await CredentialAudit(file: url.path)
        #expect(found.matches.map(\.name).sorted() == ["access_token", "accounts.0.id", "saved"])
        try await found.move(to: sandbox.open().secrets)

        var seen = PropertyListSerialization.PropertyListFormat.openStep
        let left = try PropertyListSerialization.propertyList(from: Data(contentsOf: url), format: &seen)
        #expect(seen == format)
        // XML spells out each value's type.
        #expect(
            try PropertyListSerialization.data(fromPropertyList: left, format: .xml, options: 0)
                == PropertyListSerialization.data(fromPropertyList: plain, format: .xml, options: 0))
        #expect(try FileStatus.of(url.path)?.permissions == 0o640)
        #expect(try await secret("access_token") == Secret("hunter2 <&> 비밀"))
        #expect(try await secret("saved") == Secret(#"{"password":"hunter3"}"#))
        #expect(try sandbox.files(containing: "hunter3") + sandbox.files(containing: Self.jwt) == [])
    }

    @Test(arguments: [String.Encoding.utf8, .utf16, .utf16BigEndian])
    func aMoveKeepsCommentsLayoutAndEncoding(_ encoding: String.Encoding) async throws {
        let before = "{\r\n  // 설정\r\n  \"token\": \"t\",\r\n  \"n\": 1.0, /* a */\r\n  \"password\": \"p\"\r\n}\r\n"
        let url = URL(filePath: "\(sandbox.home.path)/prefs.json")
        try before.data(using: encoding)?.write(to: url)
        try await CredentialAudit(file: url.path).move(to: sandbox.open().secrets)
        #expect(try Data(contentsOf: url) == "{\r\n  // 설정\r\n  \"n\": 1.0 /* a */\r\n}\r\n".data(using: encoding))
    }

    @Test func theFileIsUntouchedUnlessEverySecretIsStored() async throws {
        let stores = try await sandbox.open()
        let json = #"{"password": "p", "token": "new"}"#
        let found = try await audit(json)
        try await stores.lockAll()
        #expect(await failure { try await found.move(to: stores.secrets) }?.code == .beforeFirstUnlock)
        try await stores.unlock()
        let id = try SecretID(service: Sandbox.app, account: "token")
        try await stores.secrets.save(Secret("old"), for: id)
        #expect(await failure { try await found.move(to: stores.secrets) }?.code == .conflict)
        #expect(try await secret("token") == Secret("old"))
        let path = "\(sandbox.home.path)/prefs.json"
        #expect(try String(contentsOfFile: path, encoding: .utf8) == json)

        try await stores.secrets.remove(id)
        try sandbox.write(json + " // edited", to: path)
        #expect(await failure { try await found.move(to: stores.secrets) }?.message.contains("changed") == true)
        try await CredentialAudit(file: path).move(to: stores.secrets)
        #expect(try String(contentsOfFile: path, encoding: .utf8) == "{ } // edited")
    }

    @Test(arguments: [PropertyListSerialization.PropertyListFormat.xml, .binary])
    func aDamagedPropertyListIsAnErrorThatQuotesNothing(_ format: PropertyListSerialization.PropertyListFormat) throws {
        let value: [String: Any] = ["password": "hunter2", "list": [1, "é", ["a": Data([1])]]]
        let bytes = Array(try PropertyListSerialization.data(fromPropertyList: value, format: format, options: 0))
        for index in bytes.indices.dropLast() {
            #expect(throws: StoreError.self) { try PlainFile(parsing: Array(bytes[..<index]), of: "file") }
            for byte: UInt8 in [0, 0x0F, 0xAF, 0xFF] {
                var changed = bytes
                changed[index] = byte
                do { _ = try PlainFile(parsing: changed, of: "file") } catch { #expect(!"\(error)".contains("hunter")) }
            }
        }
    }
}
