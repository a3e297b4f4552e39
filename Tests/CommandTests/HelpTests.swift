import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import KeyberthCLI

@Suite struct HelpTests {
    @Test(arguments: [
        (["stauts"], "`status`"), (["snap"], "`snapshot`"), (["frobnicate"], nil), (["ls"], nil),
        (["secret", "lsit"], "`secret list`"), (["secret", "rename"], nil),
        (["secret", "get", "a", "--servcie"], "--service"),
        (["--ap", "x", "status"], "--app"), (["--sevrice", "x", "secret", "get", "a"], "--service"),
        (["status", "-json"], "--json"), (["status", "--servcie"], nil), (["token", "ada", "--force"], nil),
        (["secret", "get", "a", "--device"], nil), (["secret", "set", "a", "--device"], "--device-only"),
    ])
    func onlyANearMissGetsASuggestion(_ arguments: [String], _ suggestion: String?) throws {
        let message = try #require(throws: StoreError.self) { try Arguments(arguments) }.message
        #expect(
            suggestion.map { message.contains("Did you mean \($0)?") } ?? !message.contains("Did you mean"),
            "\(message)")
    }

    @Test(arguments: [Backend.vault, .keyring]) func anUnknownAccountIsToldFromOneThatSignedOut(_ backend: Backend)
        async throws
    {
        let running = try await backend.start()
        let shell = try Shell.on(running)
        try await shell.run("login", "ada", input: tokenResponse)
        try await shell.run("logout", "ada")
        try await shell.run("token", "ada").fails(3, saying: "is signed out")
        try await shell.run("token", "adda", "--json").fails(3, saying: "is unknown", #""code":"signedOut""#)
        try await shell.run("snapshot", "publish", "today", "--account", "adda", input: "{}").fails(
            3, saying: "is unknown")
    }

    @Test func theManualIsValidRoffAndHasEveryKeyOfTheConfiguration() async throws {
        let shell = try Shell()
        let page = try await shell.script(#""$0" manual | groff -man -ww -Tutf8 -P-cbou"#)
        #expect(page.status == 0 && page.errors.isEmpty, "\(page.errors)")
        #expect(page.output.contains("EXAMPLES") && page.output.contains("'!keyberth --app"))
        for (section, text) in zip(Manual.keys, [#"{"?": 1}"#, #"{"sessions": {"?": 1}}"#, #"{"oauth": {"?": 1}}"#]) {
            try shell.sandbox.write(text, to: shell.sandbox.configurationPath)
            let refusal = try await shell.run("secret", "list").errors
            let valid = try #require(refusal.firstMatch(of: /Valid: ([^.]*)/)).1
            let listed = section.entries.map(\.term).joined(separator: ", ")[...]
            #expect(valid.split(separator: ", ").sorted() == listed.split(separator: ", ").sorted())
        }
    }

    @Test func theManualsExamplesAreCommandsThatParse() throws {
        let calls = Manual.examples.flatMap(\.lines).flatMap { $0.matches(of: /(?:^|\| )keyberth ([^&]*)/) }
        #expect(calls.count > 5)
        for call in calls { #expect(try Arguments(call.1.split(separator: " ").map(String.init)).command != nil) }
    }
}
