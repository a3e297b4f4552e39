import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import KeyberthCLI

@Suite struct PasteTests {
    private static let prompt = "Enter the secret: "
    private static let key = "-----BEGIN KEY-----\ncanary\n-----END KEY-----\n"
    private static let long = "canary" + String(repeating: "x", count: 9000)

    private func expectHidden(_ terminal: PseudoTerminal, at location: SourceLocation = #_sourceLocation) {
        #expect(
            !terminal.look().contains("canary") && terminal.echoes && terminal.unread == 0, sourceLocation: location)
    }

    @Test(arguments: [(key, key), ("a\rcanary\r", "a\ncanary\n"), (long + "\n", long)])
    func aPasteIsStoredWhole(_ pasted: String, _ stored: String) async throws {
        let shell = try Shell()
        let terminal = try PseudoTerminal(shell, "secret", "set", "name")
        try await terminal.answer(Self.prompt, with: pasted)
        try await terminal.process.wait().succeeds()
        expectHidden(terminal)
        try await shell.run("secret", "get", "name").succeeds(printing: stored)
    }

    @Test(arguments: [
        ("-----BEGIN KEY-----\n", "canary\n-----END KEY-----\n", key),
        ("\u{1B}[200~one\r", "canary\u{1B}[201~\r", "one\ncanary\n"),
        ("{\n\"a\": \"}\",\n", "\"b\": \"canary\"}\n", "{\n\"a\": \"}\",\n\"b\": \"canary\"}\n"),
    ])
    func aPasteThatPausesIsWaitedFor(_ start: String, _ rest: String, _ stored: String) async throws {
        let shell = try Shell()
        shell.environment["TERM"] = "xterm"
        let terminal = try PseudoTerminal(shell, "secret", "set", "name")
        try await terminal.answer(Self.prompt, with: start)
        try await terminal.answer("Ctrl-D ends it) ", with: rest)
        try await terminal.process.wait().succeeds()
        expectHidden(terminal)
        #expect(terminal.screen.hasPrefix("\u{1B}[?2004h") && terminal.screen.contains("\u{1B}[?2004l"))
        try await shell.run("secret", "get", "name").succeeds(printing: stored)
    }

    @Test func aTokenResponseOfSeveralLinesIsTaken() async throws {
        let shell = try Shell()
        let terminal = try PseudoTerminal(shell, "login", "ada")
        try await terminal.answer("Enter the token response: ", with: "{\n  \"access_token\": \"canary\"\n}\n")
        try await terminal.process.wait().succeeds()
        expectHidden(terminal)
        try await shell.run("token", "ada").succeeds(printing: "canary\n")
    }

    @Test(arguments: [("one\ncanary\n", "one line"), ("one\u{4}canary\n", "whole"), ("", "4 KiB")])
    func aPassphraseThatCannotBeOneIsRefusedAndSwallowed(_ pasted: String, _ words: String) async throws {
        let shell = try Shell.withPassphrase()
        let terminal = try PseudoTerminal(shell, "init")
        try await terminal.answer("New passphrase: ", with: pasted.isEmpty ? Self.long + "\ncanary\n" : pasted)
        try await terminal.process.wait().fails(2, saying: words)
        expectHidden(terminal)
        try await shell.run("status").fails(2, saying: "keyberth init")
    }

    @Test(arguments: [
        (#"setsid -w "$0" secret set name < "$TTY""#, prompt),
        (#""$0" export "$HOME/x" --passphrase-file /dev/stdin < "$TTY""#, "Passphrase: "),
    ])
    func aTerminalThatIsReachedAnotherWayShowsNothingEither(_ script: String, _ prompt: String) async throws {
        let shell = try Shell()
        let terminal = try PseudoTerminal(shell, script: script)
        try await terminal.answer(prompt, with: "canary\n")
        try await terminal.process.wait().succeeds()
        expectHidden(terminal)
    }

    @Test(arguments: [SIGTERM, SIGHUP, SIGQUIT, SIGUSR1]) func aSignalEndsItAndLeavesNothingBehind(_ number: Int32)
        async throws
    {
        let shell = try Shell()
        let terminal = try PseudoTerminal(shell, "secret", "set", "name")
        try await terminal.answer(Self.prompt, with: "canary")
        terminal.process.signal(number)
        #expect(try await terminal.process.wait().status == 128 + number)
        expectHidden(terminal)
        try await shell.run("secret", "get", "name").fails(3)
    }

    @Test(arguments: ["Ctrl-Z", "SIGSTOP", "background"]) func aStoppedJobAsksAgainUnseen(_ cause: String) async throws
    {
        let shell = try Shell()
        let terminal = try PseudoTerminal.bash(shell)
        if cause == "background" {
            try await terminal.answer("ready> ", with: "set -b; $K secret set name &\n")
        } else {
            try await terminal.answer("ready> ", with: "$K secret set name\n")
            try await terminal.answer(Self.prompt, with: cause == "Ctrl-Z" ? "half-canary\u{1A}" : "")
            let job = terminal.foregroundGroup
            if cause == "SIGSTOP", job > 1 { kill(job, SIGSTOP) }
        }
        try await waitUntil("the job to stop") { terminal.look().contains("Stopped") }
        try await terminal.type("fg\n")
        try await terminal.answer(Self.prompt, with: "canary\n")
        try await terminal.answer("ready> ", with: "exit\n")
        try await terminal.process.wait().succeeds()
        #expect(!terminal.look().contains("canary"))
        try await shell.run("secret", "get", "name").succeeds(printing: "canary")
    }

    @Test(arguments: [
        ("ab\u{7F}é\u{7F}c\n", "ac"), ("one two\u{17}three\n", "one three"), ("old\u{15}new\r\n", "new"),
        ("a\u{16}\u{15}\n", "a\u{15}"), ("\u{1B}[200~a\u{7F}\u{1B}[201~\n", "a\u{7F}"), ("one\n\n", "one"),
        ("a\nb\u{4}", "a\nb\n"), ("{password\n", "{password"),
    ])
    func theEditingKeysWork(_ typed: String, _ meant: String) {
        let text = TypedText(keys: TypedText.Keys(), limit: 100)
        for byte in typed.utf8 { text.take(byte) }
        #expect(text.mayBeComplete && text.secret == Secret(meant))
    }
}
