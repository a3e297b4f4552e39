import Foundation
import KeyberthAudit
import KeyberthTestSupport
import Testing

@testable import Keyberth

@Suite struct PlainFileAuditTests {
    private func matches(in bytes: some Sequence<UInt8>, named name: String) throws -> [CredentialAudit.Match] {
        var file = try PlainFile(parsing: Array(bytes), named: name, of: "file")
        return try file.markCredentials()
    }

    @Test(arguments: AuditSample.all) func eachToolsCredentialsAreNamedHoweverItWasSaved(_ sample: AuditSample) throws {
        let windows = sample.text.replacingOccurrences(of: "\n", with: "\r\n")
        let saved = [
            Data(sample.text.utf8), Data("\u{FEFF}\(windows)".utf8), try #require(windows.data(using: .utf16)),
            Data("\n\(sample.text.trimmingCharacters(in: .newlines))".utf8),
        ]
        for bytes in saved { #expect(try matches(in: bytes, named: sample.name).map(\.name) == sample.found) }
        if !sample.name.hasSuffix(".properties") {
            #expect(try matches(in: saved[0], named: "copy").map(\.name) == sample.found)
        }
    }

    @Test func noPartOfAnUnescapedPasswordBecomesAName() throws {
        let line = "https://ada:p@hunter2/x@example.com"
        #expect(try matches(in: line.utf8, named: ".git-credentials").map(\.name) == ["example.com"])
    }

    @Test(arguments: [
        "[tokens]\nghp_hunter2Zq8Lw4Xc7Vb1Nm5Kd9 = ci-bot\n", "[tokens]\nhvs.hunter2Zq8Lw4Xc7Vb1Nm5Kd9 = ci-bot\n",
        "//ada:hunter2@registry.example.com/:_authToken=abc123\n",
    ])
    func aKeyThatHoldsACredentialBecomesNoName(_ text: String) throws {
        #expect(try matches(in: text.utf8, named: "config").map(\.name) == [text.first == "[" ? "1" : "0"])
    }

    @Test(arguments: [
        "Authorization: Basic YWRhOmh1bnRlcjI=", "Authorization:Bearer hunter22", "PRIVATE-TOKEN: hunter22",
    ])
    func aKeyThatIsAHeaderBecomesNoName(_ key: String) throws {
        let found = try matches(in: #"{"\#(key)": "https://a:pw1234@example.com/"}"#.utf8, named: "a.json")
        #expect(found.map(\.name) == ["0"] && found.first?.obstacle != nil)
    }

    @Test func aKeyThatOnlyLooksLikeAHeaderKeepsItsName() throws {
        let found = try matches(in: #"{"auth-token:alice": "hunter2"}"#.utf8, named: "a.json")
        #expect(found.map(\.name) == ["auth-token:alice"] && found.first?.obstacle == nil)
    }

    @Test func aBackslashMovesOnceItIsWrittenAsTheErrorAdvises() throws {
        let unclear = try matches(in: #"password = "a\Users""#.utf8, named: "a.ini")
        #expect(unclear.first?.obstacle?.contains("backslash doubled") == true)
        let clear = try #require(try matches(in: #"password = "a\\Users""#.utf8, named: "a.ini").first)
        #expect(clear.obstacle == nil && clear.value == Secret(#"a\Users"#))
    }

    @Test(arguments: AuditSample.all) func aFileThatIsCutShortGivesNoValueAway(_ sample: AuditSample) {
        let bytes = Array(sample.text.utf8)
        for end in stride(from: 0, to: bytes.count, by: 7) {
            let said: String
            do { said = "\(try matches(in: bytes[..<end], named: sample.name).map(\.name))" } catch {
                said = "\(error)"
            }
            #expect(!said.contains("hunter"))
        }
    }

    @Test(arguments: [
        ("hosts.yml", "a=1\n", "YAML"), ("config", "apiVersion: v1\nusers:\n- token: x\n", "YAML"),
        ("config", "---\na: 1\n", "YAML"), ("a.toml", "[a]\nb = [\n 1,\n]\n", "TOML"),
        ("a", "[[servers]]\na = 1\n", "TOML"),
        ("a.toml", "db = {password = \"x\"}\n", "TOML"), ("a.db", "SQLite format 3\0", "SQLite"),
        ("a.xml", "ABX\0", "binary XML"), ("a", "a=\u{1}\0\0", "binary data"),
        ("settings.xml", "<settings/>", "XML other"),
        ("run", "#!/bin/sh\nA=1\n", "a script"), (".msmtprc", "# mail\npassword hunter2\n", "unknown format (line 2"),
        (".env", "A=1\nexport ghp_hunter2Zq8Lw4Xc7Vb1Nm5Kd9\n", "Line 2"),
        (".env", "A=1\nhunter2\n", "Line 2"), ("a", "{\"a\": hunter2}", "line 1"),
    ])
    func anotherFormatIsRefusedByName(_ name: String, _ text: String, _ kind: String) {
        let error = #expect(throws: StoreError.self) { try matches(in: text.utf8, named: name) }
        #expect(error?.code == .invalidInput)
        #expect(error?.message.contains(kind) == true && error?.message.contains("hunter") == false)
    }

    @Test(arguments: [
        (
            ".env", "TOKEN=\"a\n#b\"\n# note\r\nA=1\r\nexport PASS=c", "# note\r\nA=1\r\n",
            ["TOKEN": "a\n#b", "PASS": "c"]
        ),
        (
            "a.ini", "; é\n[db]\n\tpassword = \"a\\\"#\" ; old\n\tport = 1\n", "; é\n[db]\n\t ; old\n\tport = 1\n",
            ["db.password": "a\"#"]
        ),
        ("a.json", #"{"a.token":"x1","a":{"token":"x2"}}"#, #"{"a":{}}"#, ["a.token": "x1", "a.token.2": "x2"]),
        (".env", "TOKEN=x1\nTOKEN.2=x2\nTOKEN=x3\n", "", ["TOKEN": "x1", "TOKEN.2": "x2", "TOKEN.3": "x3"]),
        (".env", "TOKEN=x1\nTOKEN=x2\nTOKEN.2=x3\n", "", ["TOKEN": "x1", "TOKEN.3": "x2", "TOKEN.2": "x3"]),
        (
            "a.json", #"{"a.token":"x1","a":{"token":"x2"},"a.token.2":"x3"}"#, #"{"a":{}}"#,
            ["a.token": "x1", "a.token.3": "x2", "a.token.2": "x3"]
        ),
        ("env", "TOKEN=a1\nexport\tTOKEN\n", "export\tTOKEN\n", ["TOKEN": "a1"]),
        ("environment", "A=1\nTOKEN=a1\nexport TOKEN\n", "A=1\nexport TOKEN\n", ["TOKEN": "a1"]),
        (".netrc", "machine m login a\npassword b\n", "machine m login a\n", ["m.password": "b"]),
        (
            "a.xml", "<map>\n <string name='token'>&lt;&#55357;&#56832;</string>\n</map>", "<map>\n</map>",
            ["token": "<😀"]
        ),
    ])
    func aMoveStoresTheValuesAndKeepsTheRest(_ name: String, _ text: String, _ left: String, _ stored: [String: String])
        async throws
    {
        let sandbox = try Sandbox.configured()
        let path = try sandbox.write(text, to: name)
        #expect(try await sandbox.keyberth("audit", path).status == 1)
        #expect(try await sandbox.keyberth("audit", path, "--move").status == 0)
        #expect(try String(contentsOfFile: path, encoding: .utf8) == left)
        #expect(try await sandbox.keyberth("audit", path).status == 0)
        for (name, value) in stored { #expect(try await sandbox.keyberth("secret", "get", name).output == value) }
    }

    @Test(arguments: [
        ("a.ini", "[db]\npassword = hunter2 #3\n"), (".env", "A=1\nPASSWORD=\"hunter2\n"),
        (".env", "A=1\nPASSWORD=hunter$x\n"), ("a.ini", "[db]\npassword = \"hunter2\" # old\n  and/more\n"),
        (".gitconfig", "\n[url \"https://a:hunter2@example.com\"]\n"),
    ])
    func aValueThatToolsReadDifferentlyIsNotMoved(_ name: String, _ text: String) async throws {
        let sandbox = try Sandbox.configured()
        let path = try sandbox.write(text, to: name)
        let error = await failure { try await CredentialAudit(plainFile: path).move(to: sandbox.open().secrets) }
        #expect(error?.message.contains("ine 2") == true && error?.message.contains("hunter") == false)
        #expect(try String(contentsOfFile: path, encoding: .utf8) == text)
    }

    @Test(arguments: [
        (".env", "A=\"1\nTOKEN=\"hunter2\"\nB=2\"\n"), ("a.ini", "[db]\nfolder = C:\\\npassword = hunter2\nverbose\n"),
        // With an even length, it would pass for UTF-16.
        ("a.plist", "\u{5}\0<plist><dict><key>token</key><string>hunter22</string></dict></plist>"),
    ])
    func aFileWhoseRestWouldReadDifferentlyIsLeftAlone(_ name: String, _ text: String) async throws {
        let sandbox = try Sandbox.configured()
        let path = try sandbox.write(text, to: name)
        let (audit, secrets) = (try await CredentialAudit(plainFile: path), try await sandbox.open().secrets)
        let error = await failure { try await audit.move(to: secrets) }
        #expect(error?.code == .unsupported && error?.message.contains("would read differently") == true)
        #expect(try String(contentsOfFile: path, encoding: .utf8) == text)
        let match = try #require(audit.matches.first)
        #expect(try await secrets.read(SecretID(service: secrets.defaultService, account: match.name)).get() == nil)
    }
}
