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
}
