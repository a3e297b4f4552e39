import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct StreamTests {
    private static let large = String(repeating: "v", count: 300_000)

    @Test(arguments: ["secret", "file"]) func emptyInputIsStoredWithAWarningUnlessAValueIsRequired(_ noun: String)
        async throws
    {
        let shell = try Shell()
        let verb = noun == "file" ? "put" : "set"
        #expect(try await shell.run(noun, verb, "name", "--require-value", input: "old").errors == "")
        for input in ["", "\n"] {
            try await shell.run(noun, verb, "name", "--require-value", input: input).fails(2, saying: "not changed")
        }
        try await shell.run(noun, "get", "name").succeeds(printing: "old")
        let emptied = try await shell.run(noun, verb, "name")
        #expect(emptied.status == 0 && emptied.errors.contains("warning: Standard input is empty"))
        try await shell.run(noun, "get", "name").succeeds(printing: "")
        let json = try await shell.run(noun, verb, "name", "--json")
        #expect(try json.errors == "" && json.json["warning"]?.string != nil)
    }

    @Test(arguments: [("xterm", true), ("dumb", false)])
    func progressIsShownOnlyOnATerminalThatCanRedrawIt(_ name: String, _ isShown: Bool) async throws {
        let shell = try Shell()
        shell.environment["TERM"] = name
        try await shell.run("secret", "set", "name", input: "value")
        #expect(try await shell.run("rekey").errors == "Records under new keys: 1.\n")
        let terminal = try PseudoTerminal(shell, script: #"exec "$0" rekey <> "$TTY" 2>&0"#)
        try await terminal.process.wait().succeeds()
        try await waitUntil("the result") { terminal.look().contains("Records under") }
        #expect(terminal.screen.contains("\u{1B}") == isShown && terminal.screen.contains("Re-encrypting") == isShown)
    }

    @Test(arguments: [("", "141\n"), ("trap '' PIPE;", "1\n")])
    func aReaderThatLeavesEndsItSilently(_ setUp: String, _ status: String) async throws {
        let shell = try Shell()
        try await shell.run("secret", "set", "name", input: Self.large)
        for command in ["secret get name", "snapshot watch today"] {
            let outcome = try await shell.script(#"\#(setUp) { "$0" \#(command); echo $? >&2; } | head -c 1"#)
            #expect(outcome.errors == status && outcome.outputBytes.count == 1)
        }
    }

    @Test func nonBlockingStreamsAreWaitedFor() async throws {
        let shell = try Shell()
        // Each pipe is served only once the command has met it empty or full.
        let script = """
            import fcntl, os, struct, subprocess, sys, termios, time
            def waiting(end): return struct.unpack("i", fcntl.ioctl(end, termios.FIONREAD, b"    "))[0]
            source, sink = os.pipe()
            os.set_blocking(source, False)
            child = subprocess.Popen([sys.argv[1], "secret", "set", "name"], stdin=source)
            for piece in range(100):
                os.write(sink, b"v" * 3000)
                while waiting(source) and child.poll() is None: time.sleep(0.001)
            os.close(sink)
            assert child.wait() == 0
            source, sink = os.pipe()
            os.set_blocking(sink, False)
            child = subprocess.Popen([sys.argv[1], "secret", "get", "name"], stdout=sink)
            os.close(sink)
            while waiting(source) < fcntl.fcntl(source, fcntl.F_GETPIPE_SZ) and child.poll() is None: time.sleep(0.001)
            print(len(os.fdopen(source, "rb").read()), child.wait())
            """
        try await ChildProcess.run(["python3", "-c", script, shell.command], environment: shell.environment)
            .succeeds(printing: "300000 0\n")
    }

    @Test func aStandardErrorThatFailsChangesNoExitCode() async throws {
        let shell = try Shell()
        #expect(try await shell.script(#""$0" secret get name 2> /dev/full"#).status == 3)
        let unread = #"mkfifo "$HOME/p"; exec 3<> "$HOME/p" 4> "$HOME/p" 3<&-; "$0" secret get name 2>&4"#
        #expect(try await shell.script(unread).status == 3)
    }

    @Test func aBrokenPipeElsewhereDoesNotEndIt() async throws {
        let shell = try Shell()
        let watcher = try shell.sandbox.start(["snapshot", "watch", "today"])
        try await waitUntil("the first line") { !watcher.output.isEmpty }
        watcher.signal(SIGPIPE)
        try await shell.run("snapshot", "publish", "today", input: #""later""#)
        try await waitUntil("the next line") { watcher.output.contains("later") }
        watcher.signal(SIGTERM)
        #expect(try await watcher.wait().status == 128 + SIGTERM)
    }
}
