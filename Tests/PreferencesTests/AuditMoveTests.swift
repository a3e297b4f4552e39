import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct AuditMoveTests {
    @Test(arguments: [#"hunter2\ "#, "hunter2 "]) func aPropertyKeepsItsBlanksAndItsNeighbour(_ value: String)
        async throws
    {
        let sandbox = try Sandbox()
        let file = try sandbox.write("db.password=\(value)\r\ndb.url=jdbc:h2:mem:x\r\n", to: "app.properties")
        try await sandbox.keyberth("audit", file, "--move")
        #expect(try await sandbox.keyberth("secret", "get", "db.password").output == "hunter2 ")
        #expect(try String(contentsOfFile: file, encoding: .utf8) == "db.url=jdbc:h2:mem:x\r\n")
    }

    @Test func aSecretThatExpiresTakesNothingOutOfAFile() async throws {
        let sandbox = try Sandbox()
        let file = try sandbox.write("API_TOKEN=hunter2\n", to: ".env")
        try await sandbox.keyberth("secret", "set", "API_TOKEN", "--expires-in", "3600", input: "hunter2")
        #expect(try await sandbox.keyberth("audit", file, "--move").errors.contains("expires"))
        #expect(try String(contentsOfFile: file, encoding: .utf8) == "API_TOKEN=hunter2\n")
    }

    @Test(arguments: [
        ("a.ini", "[tokens]\nghp_hunter2Zq8Lw4Xc7Vb1Nm5Kd9 = ci-bot\n"),
        ("a.json", #"{"tokens": {"ghp_hunter2Zq8Lw4Xc7Vb1Nm5Kd9": "ci-bot"}}"#),
        (".npmrc", "//ada:hunter2@registry.example.com/:_authToken=abc123\n"),
    ])
    func aKeyThatIsACredentialIsNotLost(_ name: String, _ text: String) async throws {
        let sandbox = try Sandbox()
        let file = try sandbox.write(text, to: name)
        let outcome = try await sandbox.keyberth("audit", file, "--move")
        #expect(outcome.status == 2 && outcome.errors.contains("itself a credential"))
        #expect(!(outcome.output + outcome.errors).contains("hunter2"))
        #expect(try String(contentsOfFile: file, encoding: .utf8) == text)
    }
}
