import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct CompletionTests {
    /// What is typed before Tab, and the last argument that the command then gets.
    private static let cases = [
        ("secret get api", "apiKey"), ("secret delete odd", "odd $(touch ran) 'name"),
        ("token ada@", "ada@example.com"),
        ("run --secret KEY=api", "KEY=apiKey"), ("run --token=T=ad", "--token=T=ada@example.com"),
        ("secret get --service=hosts https://e", "https://example.com"), ("--app other secret get api", "apiOther"),
        ("credential docker li", "list"), ("secret import wal", "walks.env"),
    ]

    @Test(arguments: [
        ("bash --norc", "source <(keyberth completions bash)"),
        ("zsh -f", "keyberth completions zsh > _keyberth; fpath=(~ $fpath); autoload compinit; compinit -u -D"),
        ("fish --no-config", "keyberth completions fish | source"),
    ])
    func tabCompletesNamesInARealShell(_ program: String, _ setup: String) async throws {
        let shell = try Shell.workstation()
        for name in ["apiKey", "odd $(touch ran) 'name"] { try await shell.run("secret", "set", name, input: "1") }
        try await shell.run("secret", "set", "https://example.com", "--service", "hosts", input: "1")
        try await shell.run("--app", "other", "secret", "set", "apiOther", input: "1")
        try await shell.run("login", "ada@example.com", input: tokenResponse)
        try shell.sandbox.write("", to: "walks.env")
        try shell.writeProgram(#"for last; do :; done; printf '%s\n' "$last" >> ~/got"#, to: ".local/bin/note")
        let terminal = try PseudoTerminal(shell, script: #"cd; TERM=xterm exec \#(program) -i <> "$TTY" >&0 2>&0"#)
        var expected = ""
        func enter(_ keys: String, noting word: String) async throws {
            expected += word + "\n"
            try await terminal.type(keys + "\r")
            let got = try await poll(for: "the shell to run \(keys)") {
                terminal.look()
                let got = (try? String(contentsOfFile: "\(shell.home)/got", encoding: .utf8)) ?? ""
                // Keys that come before the line editor is back would be taken for plain text.
                return got.count { $0 == "\n" } == expected.count { $0 == "\n" } && !terminal.echoes ? got : nil
            }
            try #require(got == expected)
        }
        try await enter("\(setup); \(program.hasPrefix("zsh") ? "bindkey -e; " : "")note ready", noting: "ready")
        // Ctrl-A goes back, to put another command in front of the completed line.
        for (typed, word) in Self.cases { try await enter("keyberth \(typed)\t\u{1}note ", noting: word) }
        #expect(try FileStatus.of("\(shell.home)/ran") == nil)
    }

    @Test(arguments: [Backend.vault, .keyring]) func completingMakesNoStore(_ backend: Backend) async throws {
        let running = try await backend.start()
        let shell = try Shell.on(running)
        try await shell.run("__complete", "secret", "get", "").succeeds(printing: "")
        try await shell.run("__complete", "token", "").succeeds(printing: "")
        for folder in [running.sandbox.dataFolder, running.sandbox.keyFolder] {
            #expect(try FileStatus.of(folder) == nil)
        }
    }

    @Test func completingReadsNoPassphraseAndLeavesTheStoreLocked() async throws {
        let shell = try Shell.withPassphrase()
        try await shell.run("init", shell.passphrase)
        try await shell.run("secret", "set", "apiKey", input: "1")
        try await shell.run("lock", "--all")
        try await shell.run("__complete", "--passphrase-file=/absent", "secret", "get", "").succeeds(
            printing: "apiKey\n")
        try await shell.run("__complete", shell.passphrase, "secret", "get", "").succeeds(printing: "apiKey\n")
        try await shell.run("secret", "get", "apiKey").fails(4)
    }

    @Test func completingDoesNotStartTheKeyring() async throws {
        let shell = try Shell(sessions: #"{"backend": "secret-service"}"#)
        try shell.writeProgram("touch \(shell.home)/started; exit 1", to: "keyring")
        try shell.sandbox.write(
            "[D-BUS Service]\nName=org.freedesktop.secrets\nExec=\(shell.home)/keyring\n",
            to: "services/org.freedesktop.secrets.service")
        let settings = try shell.sandbox.write(
            """
            <busconfig><listen>unix:path=\(shell.home)/run/bus</listen><servicedir>\(shell.home)/services</servicedir>
            <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>
            """, to: "bus.conf")
        let bus = try ChildProcess.daemon(
            ["dbus-daemon", "--nofork", "--print-address", "--config-file", settings], environment: shell.environment)
        try await bus.waitUntilReady("the bus") { !bus.output.isEmpty }
        try await shell.run("__complete", "secret", "get", "").succeeds(printing: "")
        #expect(try FileStatus.of("\(shell.home)/started") == nil)
        try await shell.run("secret", "list").fails(5)
        #expect(try FileStatus.of("\(shell.home)/started") != nil)
        bus.kill()
    }
}
