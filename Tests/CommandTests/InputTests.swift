import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct InputTests {
    /// The ways in which editors save one text.
    private static func savedForms(of text: String) -> [[UInt8]] {
        let windows = text.replacing("\n", with: "\r\n")
        return [
            Array(text.utf8), Array(windows.utf8), Array("\u{FEFF}\(windows)".utf8),
            "\u{FEFF}\(windows)".utf16.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] },
            "\u{FEFF}\(text)".utf16.flatMap { [UInt8($0 >> 8), UInt8($0 & 0xFF)] },
        ]
    }

    @Test func configurationAndTokensAreReadAsEditorsSaveThem() async throws {
        let shell = try Shell()
        let configuration = """
            // 산책
            { "Sessions": { "backend": "VAULT", "protection": "WhenUnlocked", }, /* none */ }

            """
        for (number, form) in Self.savedForms(of: configuration).enumerated() {
            try shell.write(form, to: shell.sandbox.configurationPath)
            let response = Self.savedForms(of: "{\n\"access_token\": \"token-\(number)\",\n}\n")[number]
            try await shell.run(["login", "ada"], input: response).succeeds()
            try await shell.run("token", "ada").succeeds(printing: "token-\(number)\n")
        }
        try await shell.run("lock")
        try await shell.run("token", "ada").fails(4)
    }

    @Test func aPassphraseFileIsReadAsEditorsSaveIt() async throws {
        let shell = try Shell.withPassphrase()
        let path = "\(shell.home)/passphrase.txt"
        try shell.write("\u{D55C} 1".utf8, to: path)
        try await shell.run("init", shell.passphrase).succeeds()
        for form in Self.savedForms(of: "\u{1112}\u{1161}\u{11AB} 1\n") {
            try shell.write(form, to: path)
            try await shell.run("unlock", shell.passphrase).succeeds()
        }
        try await shell.script("printf '\u{D55C} 1' | \"$0\" unlock --passphrase-file /dev/stdin").succeeds()
        for (text, status, words) in [
            ("\n", Int32(2), "is empty"), ("a\nb\n", 2, "one line"), ("\u{D55C} 1 ", 6, "Wrong"),
        ] {
            try shell.write(text.utf8, to: path)
            try await shell.run("unlock", shell.passphrase).fails(status, saying: words)
        }
    }

    @Test func composedAndDecomposedNamesAreOne() async throws {
        let shell = try Shell()
        let (composed, decomposed) = ("\u{D55C}", "\u{1112}\u{1161}\u{11AB}")
        try await shell.run("secret", "set", decomposed, input: "value")
        try await shell.run("secret", "get", composed).succeeds(printing: "value")
        #expect(try await shell.run("secret", "list").outputBytes == Array("\(composed)\n".utf8))
        try await shell.run("login", composed, input: tokenResponse)
        try await shell.run("logout", decomposed)
        try await shell.run("token", composed).fails(3)
    }

    @Test(arguments: ["../../../escaped", #"'); DROP TABLE records; --""#, "\u{1B}[2J\r\nname\u{202E}", "--json"])
    func aHostileNameStaysText(_ name: String) async throws {
        let shell = try Shell()
        try await shell.run("secret", "set", "--", name, input: "value").succeeds()
        try await shell.run("login", "--", name, input: tokenResponse).succeeds()
        try await shell.run("snapshot", "publish", "--", name, input: "{}").succeeds()
        try await shell.run("secret", "get", "--", name).succeeds(printing: "value")
        let list = try await shell.run("secret", "list")
        #expect(list.outputBytes.count { $0 == 0x0A } == 1)
        let shown = try await list.output + shell.run("status").output + shell.run("token", "--", name + "x").errors
        #expect(!shown.unicodeScalars.contains { ["\u{1B}", "\r", "\u{202E}"].contains($0) })
        #expect(try await shell.run("secret", "list", "--json").json.elements?.first?["name"] == .string(name))
        let folders = [shell.sandbox.dataFolder, shell.sandbox.keyFolder, shell.sandbox.configurationPath]
        #expect(try shell.sandbox.files().keys.allSatisfy { path in folders.contains(where: path.hasPrefix) })
    }

    @Test func aNameThatIsNotUTF8IsRefused() async throws {
        try await Shell().script(#""$0" secret set "$(printf 'caf\351')""#).fails(2, saying: "Argument 3 is not UTF-8")
    }

    /// The input never ends, so reading all of it would hang.
    @Test(arguments: [
        ("secret set name", "secret", "1 MiB"), ("login ada", "token response", "1 MiB"),
        ("snapshot publish today", "snapshot", "1 MiB"), ("status --config /dev/stdin", "configuration", "1 MiB"),
        ("init --passphrase-file /dev/stdin", "passphrase", "4 KiB"),
    ])
    func endlessInputIsRefusedByName(_ command: String, _ subject: String, _ limit: String) async throws {
        let shell = try command.hasPrefix("init") ? Shell.withPassphrase() : Shell()
        try await shell.script("yes | \"$0\" \(command)").fails(2, saying: subject, "limit of \(limit)")
    }

    @Test func limitsHoldToTheByte() async throws {
        let shell = try Shell()
        let (name, value) = (String(repeating: "n", count: 255), String(repeating: "v", count: 1 << 20))
        try await shell.run("secret", "set", name, input: value).succeeds()
        try await shell.run("secret", "set", name, input: value + "v").fails(2, saying: "1 MiB")
        #expect(try await shell.run("secret", "get", name).outputBytes.count == 1 << 20)
        try await shell.run("secret", "set", name + "n").fails(2, saying: "255 bytes")
        try await shell.run("token", name + "n").fails(2, saying: "255 bytes")
        func nested(_ depth: Int) -> String {
            String(repeating: "[", count: depth) + String(repeating: "]", count: depth)
        }
        try await shell.run("snapshot", "publish", "today", input: nested(64)).succeeds()
        try await shell.run("snapshot", "get", "today").succeeds()
        try await shell.run("snapshot", "publish", "today", input: nested(65)).fails(2, saying: "depth limit of 64")
        try await shell.run("login", "ada", input: #"{"access_token": "\#(value.prefix(9000))"}"#)
        #expect(try await shell.run("token", "ada").outputBytes.count == 9001)
    }

    @Test func aHugePreferencesFileIsRefusedUnread() async throws {
        let shell = try Shell()
        try await shell.run("snapshot", "publish", "today", input: "{}")
        try #require(truncate("\(shell.sandbox.dataFolder)/widgets/snapshots.json", 1 << 36) == 0)
        try await shell.run("snapshot", "get", "today").fails(2, saying: "16 MiB")
    }

    @Test func aNameThatIsNotUTF8DoesNotPassForItsTwin() async throws {
        let shell = try Shell()
        let outcome = try await shell.script(
            #"mkdir "$HOME/d" && cd "$HOME/d" && touch "$(printf 'b\377')" "$(printf 'b\357\277\275')" && "$0" file protect ."#
        )
        // The home's own clean-up cannot spell that name either.
        try await shell.script(#"rm -r "$HOME/d""#).succeeds()
        #expect(outcome.status == 1 && (outcome.output + outcome.errors).contains("not UTF-8"))
    }

    @Test(arguments: ["secret set a", "file put a"]) func aPassphraseInTheInputEmptiesNothing(_ command: String)
        async throws
    {
        let shell = try Shell()
        try shell.sandbox.configure(sessions: #"{"key": "passphrase"}"#)
        let words = command.split(separator: " ").map(String.init)
        try await shell.script("echo sesame | \"$0\" init --passphrase-file /dev/stdin; printf v | \"$0\" \(command)")
            .succeeds()
        #expect(try await shell.script("echo sesame | \"$0\" \(command) --passphrase-file /dev/stdin").status == 2)
        try await shell.run(words[0], "get", "a").succeeds(printing: "v")
    }
}
