import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct RunTests {
    @Test(arguments: [Backend.vault, .keyring, .postgres])
    func theProgramGetsTheValuesAndNothingElseOfOurs(_ backend: Backend) async throws {
        let tokens = try TokenServer()
        let running = try await backend.start(more: tokens.configuration())
        let shell = try Shell.on(running)
        try await shell.run("secret", "set", "a=b", input: "two\nlines-of-it\n").succeeds()
        for account in ["ada", "bob"] { try await shell.signInExpired(account) }
        let script = #"""
            exec 7</dev/null; ls /proc/self/fd >&2
            A=old "$0" run --secret A=a=b --token T=ada --token U=bob -- sh -c '
                echo "$A$T $U"; grep -zc ^A= /proc/$$/environ; ls /proc/self/fd; exit 42'
            """#
        let outcome = try await shell.script(script)
        let descriptors = outcome.errors
        #expect(outcome.status == 42 && descriptors.contains("\n7\n"), "\(outcome.errors)")
        #expect(outcome.output == "two\nlines-of-it\naccess-ada-1 access-bob-1\n1\n" + descriptors)
        try await shell.run("token", "ada", "--no-refresh").succeeds(printing: "access-ada-1\n")
        #expect(try running.sandbox.files(containing: "lines-of-it").isEmpty)
    }

    @Test(arguments: ["", "--ignore-signal=PIPE,QUIT,HUP,XFSZ --block-signal=USR1,TERM"], [true, false])
    func signalsAndLimitsAreTheCallers(_ settings: String, refreshesItself: Bool) async throws {
        let (shell, tokens) = (try Shell(), try TokenServer())
        try shell.sandbox.configure(more: tokens.configuration())
        for account in ["ada", "bob"] { try await shell.signInExpired(account) }
        shell.dropPrivileges()
        // No second process can read a configuration that comes through a descriptor.
        let source = refreshesItself ? "--config /dev/fd/8" : ""
        let start = "ulimit -Sc $(ulimit -Hc); exec 8<\(shell.sandbox.configurationPath); env \(settings)"
        let look = "env --list-signal-handling grep core /proc/self/limits 2>&1"
        let direct = try await shell.script("\(start) \(look)")
        #expect(direct.output.contains("core") && direct.output.contains("BLOCK") != settings.isEmpty)
        try await shell.script(#"\#(start) "$0" \#(source) run --token T=ada --token U=bob -- \#(look)"#).succeeds(
            printing: direct.output)
        #expect(tokens.refreshes.count == 2)
    }

    @Test(arguments: ["/dev/fd/8", "/dev/stdin"]) func aKeyThatComesThroughADescriptorServesARefresh(_ path: String)
        async throws
    {
        let (shell, tokens) = (try Shell(), try TokenServer())
        try shell.sandbox.configure(more: tokens.configuration())
        try await shell.signInExpired("ada")
        try shell.sandbox.configure(sessions: #"{"keyFile": "\#(path)"}"#, more: tokens.configuration())
        try await shell.script(#"exec 8<\#(shell.sandbox.keyFolder)/vault.key; "$0" token ada <&8"#).succeeds(
            printing: "access-ada-1\n")
    }

    @Test func theProgramTakesTheProcessAndItsArgumentsAsTheyAre() async throws {
        let shell = try Shell()
        let process = try shell.sandbox.start(["run", "--", "sh", "-c", "echo $$; kill -TERM $$"])
        let outcome = try await process.wait()
        #expect(outcome.output == "\(process.pid)\n" && outcome.status == 128 + SIGTERM)
        let raw = try await shell.script(
            #"B=$(printf '\376') "$0" run -- sh -c 'printf %s "$B" "$@"' sh --help -- "$(printf '\377')""#)
        #expect(raw.outputBytes == [0xFE] + "--help--".utf8 + [0xFF])
        try await shell.script(#""$0" run -- sh -c 'test ! -e /proc/$$/fd/0' <&-"#).succeeds()
    }

    @Test func aSlowRefreshIsSavedAfterTheProgramHasStarted() async throws {
        let (shell, tokens) = (try Shell(), try TokenServer())
        try shell.sandbox.configure(more: tokens.configuration())
        let expiry = Int(Date().timeIntervalSince1970) + 25
        var session = AuthSession(accessToken: Secret("access-ada-0"), refreshToken: Secret("refresh-ada-0"))
        session.expiresAt = Date(timeIntervalSince1970: Double(expiry))
        var configuration = try shell.sandbox.configuration()
        configuration.now = { Date() - 3600 }
        try await Stores.open(configuration, plugins: Backend.plugins).sessions.save(session, for: AccountID("ada"))
        tokens.hold("ada")
        let process = try shell.sandbox.start(["run", "--token", "T=ada", "--", "printenv", "T"])
        try await waitUntil("the refresh") { !tokens.refreshes.isEmpty }
        // In a container no process can stay behind, and the program starts only after the reply.
        let isInContainer =
            try FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/ns/pid") != "pid:[4026531836]"
        if isInContainer { tokens.release() }
        #expect(try await process.wait().output.hasPrefix("access-ada-"))
        tokens.release()
        try await waitUntil("the reply to be saved") {
            try await shell.run("token", "ada", "--no-refresh").output == "access-ada-1\n"
        }
        #expect(tokens.refreshes == ["refresh-ada-0"])
    }

    @Test func theProgramDoesNotStartWithoutEveryValue() async throws {
        let shell = try Shell()
        try await shell.run("secret", "set", "good", input: "hunter2")
        try await shell.run("secret", "set", "binary", input: "a\0b")
        try await shell.run("secret", "set", "large", input: String(repeating: "x", count: 1 << 20))
        func run(_ options: String...) async throws -> ChildProcess.Outcome {
            try await shell.run(["run", "--secret", "A=good"] + options + ["--", "echo", "started"])
        }
        try await run("--secret", "B=absent").fails(3, saying: #"no secret "absent""#)
        try await run("--token", "B=ada").fails(3, saying: "unknown")
        try await run("--secret", "B=binary").fails(2, saying: "NUL")
        try await run("--secret", "B=large").fails(2, saying: "does not fit")
        try await run("--token", "A=ada").fails(2, saying: "twice")
        for bad in ["good", "=good", "1A=good", "A B=good"] {
            try await run("--secret", bad).fails(2, saying: "VAR=NAME")
        }
        try await shell.run("run", "echo").fails(2, saying: "Put -- before")
        try await shell.run("run", "echo", "--version").fails(2, saying: "Put -- before")
        try await shell.run("run", "--").fails(2, saying: "PROGRAM is missing")
        try await shell.run("run", "--", "no-such-program").fails(127, saying: "no-such-program")
        try await shell.run("run", "--", shell.home).fails(126, saying: "cannot be started")
        try await shell.run("lock", "--all")
        try await run().fails(4, saying: "keyberth unlock")
    }
}
