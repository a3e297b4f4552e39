import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import KeyberthCLI

@Suite struct UsageTests {
    @Test func helpNamesEveryCommandAndExitCode() async throws {
        let shell = try Shell()
        let help = try await shell.run("--help")
        help.succeeds()
        for command in Command.all {
            #expect(help.output.contains("\n  \(command.name) "))
            #expect(try Arguments(command.words + ["--help"]).command?.name == command.name)
        }
        for code in 0...6 { #expect(help.output.contains("\n  \(code)  ")) }
        #expect(try await shell.run("help", "secret", "set").output.contains("--protection CLASS"))
        let bare = try await shell.run([])
        #expect(bare.status == 2 && bare.output.isEmpty && bare.errors == help.output)
        #expect(try FileStatus.of(shell.sandbox.dataFolder) == nil)
    }

    @Test func bashAcceptsItsCompletions() async throws {
        try await Shell().script(#""$0" completions bash > "$HOME/c" && bash -c '. "$HOME/c"; complete -p keyberth'"#)
            .succeeds()
    }

    @Test(arguments: [
        (["tokn", "ada"], "Did you mean `token`?"), (["secret"], "set, get, delete, list, import"),
        (["token"], "ACCOUNT is missing"), (["status", "--jsno"], "Did you mean --json?"),
        (["secret", "set", "name", "hunter2"], "standard input"), (["status", "--password=hunter2"], "no option"),
        (["secret", "set", "name", "--protection", "whenUnlock"], "whenUnlocked"), (["secret", "get", ""], "empty"),
        (["status", "--app", "../up"], "../up"), (["status", "--config", "/no/such.json"], "/no/such.json"),
        (["token", "ada", "--wait", "soon"], "seconds"), (["login", "ada"], "empty"), (["passphrase"], "No store has"),
    ])
    func badUsageIsExplained(_ arguments: [String], _ words: String) async throws {
        let outcome = try await Shell().run(arguments)
        outcome.fails(2, saying: words)
        #expect(!outcome.errors.contains("hunter2"))
    }

    @Test(arguments: [
        (#"{"sessions": {"backend": "valut"}}"#, #"Did you mean "vault"?"#),
        (#"{"sessions": {"backend": "preferences"}}"#, #"cannot be "preferences""#),
        (#"{"sessions": {"key": "password"}}"#, #"Did you mean "passphrase"?"#),
        (#"{"sesions": {}}"#, #"Did you mean "sessions"?"#), (#"{"sessions": "vault"}"#, "must be an object"),
        ("{\n\"sessions\": {\n\"backend\" \"vault\"}}", "line 3"), ("", "empty"),
        (#"{"sessions": {"key": "passphrase"}}"#, "keyberth init"),
    ])
    func aBadConfigurationIsExplainedAndNothingIsStored(_ text: String, _ words: String) async throws {
        let shell = try Shell()
        try shell.sandbox.write(text, to: shell.sandbox.configurationPath)
        try await shell.run("login", "ada", input: tokenResponse).fails(2, saying: words)
        #expect(try Array(shell.sandbox.files().keys) == [shell.sandbox.configurationPath])
    }

    @Test func eachAnswerHasItsOwnExitCode() async throws {
        let shell = try Shell.withPassphrase()
        try await shell.run("init").fails(2, saying: "no terminal", "--passphrase-file")
        try await shell.run("init", shell.passphrase).succeeds(printing: "")
        try await shell.run("token", "ada").fails(3)
        try await shell.run("secret", "get", "name").fails(3, saying: #""name""#)
        try await shell.run("login", "ada", input: tokenResponse).succeeds(printing: "")
        try await shell.run("token", "ada").succeeds(printing: "access-1\n")
        try await shell.script(#""$0" token ada > /dev/full"#).fails(1, saying: "no space")
        try await shell.run("lock", "--all").succeeds(printing: "")
        try await shell.run("token", "ada").fails(4, saying: "keyberth unlock")
        try shell.sandbox.write("wrong", to: "passphrase.txt")
        try await shell.run("unlock", shell.passphrase).fails(6, saying: "Wrong passphrase")
        try await shell.run("logout", "ada").succeeds(printing: "")
        try await shell.run("token", "ada").fails(3)
        try await Shell(sessions: #"{"backend": "secret-service"}"#).run("secret", "get", "name")
            .fails(5, saying: "bus")
    }

    @Test func resultsAndErrorsComeAsJSON() async throws {
        let shell = try Shell()
        try await shell.run("login", "a\"da", input: tokenResponse)
        try await shell.run("secret", "set", "name", "--protection=a", "--portable", input: "\0\n")
        #expect(try await shell.run("--json", "token", "a\"da").json["accessToken"] == .string("access-1"))
        let secret = try await shell.run("secret", "get", "name", "--json").json
        #expect(secret["base64"] == .string("AAo=") && secret["protection"] == .string("whenUnlocked"))
        #expect(try await shell.run("secret", "list", "--json").json.elements?.first?["thisDeviceOnly"] == .bool(false))
        #expect(try await shell.run("lock", "--json").json["lockState"] == .string("locked"))
        #expect(try await shell.run("status", "--json").json["accounts"] == .array([.string("a\"da")]))
        let refusal = try await shell.run("secret", "get", "name", "--json")
        refusal.fails(4)
        #expect(try JSON(parsing: Array(refusal.errors.utf8), of: "error")["error"]?["code"] == .string("locked"))
    }

    @Test func initSaysWhenAPassphraseIsNotUsed() async throws {
        let shell = try Shell()
        try shell.sandbox.write("open sesame", to: "passphrase.txt")
        #expect(try await shell.run("init", shell.passphrase).errors.contains("The passphrase is not used"))
    }

    @Test func doctorNamesEachProblemWithItsRemedy() async throws {
        let shell = try Shell()
        try await shell.run("login", "ada", input: tokenResponse)
        let healthy = try await shell.run("doctor")
        healthy.succeeds()
        #expect(healthy.output.contains("locking is advisory"))

        func expectProblem(_ words: String) async throws {
            let outcome = try await shell.run("doctor", "--json")
            let problems = try outcome.json["findings"]?.elements?.filter { $0["severity"] == .string("problem") }
            #expect(outcome.status == 1 && problems?.contains { $0.text.contains(words) } == true, "\(outcome.output)")
        }
        let key = "\(shell.sandbox.keyFolder)/vault.key"
        chmod(key, 0o644)
        try await expectProblem("chmod go= ")
        try Folder.remove(key)
        try await expectProblem("Put it back")
        try shell.sandbox.write("not a vault", to: shell.vault)
        try await expectProblem("is not a Keyberth vault")
    }

    @Test(arguments: [#"{"tokenURL": "nonsense", "clientID": "walks"}"#, #"{"tokenULR": "nonsense"}"#])
    func badOAuthSettingsStopOnlyCallsToTheServer(_ oauth: String) async throws {
        let shell = try Shell()
        shell.environment["KEYBERTH_CONFIG"] = try shell.sandbox.write(#"{"oauth": \#(oauth)}"#, to: "bad.json")
        try await shell.run("login", "ada", input: tokenResponse).succeeds()
        try await shell.run("token", "ada").succeeds(printing: "access-1\n")
        try await shell.run("token", "ada", "--rejected", input: "access-1").fails(2, saying: "tokenURL")
        let doctor = try await shell.run("doctor")
        #expect(doctor.status == 1 && doctor.output.contains("tokenURL"))
        let logout = try await shell.run("logout", "ada", "--json")
        #expect((logout.status, logout.errors) == (0, ""))
        let work = try logout.json["pending"]?.elements?.first
        #expect(work?["kind"] == .string("revocation") && work?["obstacle"]?.text.contains("tokenURL") == true)
        try await shell.run("token", "ada").fails(3)
        #expect(try await shell.run("status", "--json").json["pending"]?.elements?.first == work)
    }

    @Test func theEnvironmentNamesTheAppIfTheFileDoesNot() async throws {
        let shell = try Shell()
        let (bare, named) = (
            try shell.sandbox.write("{}", to: "bare.json"),
            try shell.sandbox.write(#"{"app": "other"}"#, to: "named.json")
        )
        #expect(try await shell.run("status", "--json", "--config", bare).json["app"] == .string(Sandbox.app))
        #expect(try await shell.run("status", "--json", "--config", named).json["app"] == .string("other"))
        shell.environment["KEYBERTH_APP"] = nil
        try await shell.run("status", "--config", bare).fails(2, saying: "is missing", "--app")
    }

    @Test func anEmptyRejectedTokenIsRefused() async throws {
        let shell = try Shell()
        try await shell.run("login", "ada", input: tokenResponse)
        try await shell.run("token", "ada", "--rejected", input: "\n").fails(2, saying: "empty")
    }

    @Test func auditListsItsMatches() async throws {
        let shell = try Shell()
        let file = try shell.sandbox.write(#"{"password": "hunter2"}"#, to: "plain.json")
        let matches = try await shell.run("audit", file, "--json").json["matches"]?.elements
        #expect(matches?.map { $0["name"] } == [.string("password")])
    }

    @Test func theShellsAreOfferedAfterCompletions() async throws {
        let script = #"""
            bash -c 'eval "$("$0" completions bash)"; COMP_WORDS=(keyberth completions ""); COMP_CWORD=2
                _keyberth; echo "${COMPREPLY[@]}"' "$0"
            """#
        try await Shell().script(script).succeeds(printing: "bash zsh fish\n")
    }
}
