import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct OverwriteCommandTests {
    @Test func aSecretKeepsItsOptionsAndEachCanBeChangedBack() async throws {
        let shell = try Shell.withPassphrase()
        try await shell.run("init", shell.passphrase).succeeds()
        func set(_ options: String...) async throws -> JSON {
            try await shell.run(["secret", "set", "name"] + options, input: [1]).succeeds()
            return try #require(try await shell.run("secret", "list", "--json").json.elements?.first)
        }
        let plain = try await set()
        let full = try await set(
            "--protection=A", "--portable", "--requires-passphrase", "--label=L", "--kind=key", "--attribute=a=1")
        #expect(try await set() == full && full != plain)
        let some = try await set("--device-only", "--reset=label", "--reset=requires-passphrase")
        #expect(some["thisDeviceOnly"] == .bool(true) && some["requiresPassphrase"] == .bool(false))
        #expect(some["label"] == nil && some["protection"] == full["protection"] && some["kind"] == .string("key"))
        #expect(try await set("--reset=all") == plain)
        try await shell.run("secret", "set", "name", "--reset=colour").fails(2, saying: "label")
        try await shell.run("secret", "set", "name", "--portable", "--device-only").fails(2, saying: "contradict")
    }

    @Test func aFileKeepsItsClass() async throws {
        let shell = try Shell()
        try await shell.run("file", "put", "name", "--protection=A", input: "one")
        #expect(
            try await shell.run("file", "put", "name", "--json", input: "two").json["protection"]?.string
                == "whenUnlocked")
        try await shell.run("lock")
        try await shell.run("file", "put", "name", input: "three").fails(4)
        try await shell.run("file", "get", "name").fails(4)
        try await shell.run("file", "put", "name", "--protection=C", input: "four").succeeds()
        try await shell.run("file", "get", "name").succeeds(printing: "four")
    }
}
