import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct GitHelperTests {
    private static let commit = String(repeating: "1", count: 40)

    /// A repository over plain HTTP, for those who log in as `accepts` wants.
    private func server(_ accepts: @escaping @Sendable (String) -> Bool) throws -> LoopbackServer {
        try LoopbackServer { request in
            guard request.login.map(accepts) == true else {
                return .init(401, "", headers: [#"WWW-Authenticate: Basic realm="git""#])
            }
            return request.path.contains("info/refs") ? .init(200, "\(Self.commit)\trefs/heads/main\n") : .init(404, "")
        }
    }

    /// Whatever git asks the user is answered with `answer`, and noted in `~/asked`.
    @discardableResult
    private func list(_ server: LoopbackServer, in shell: Shell, answering answer: String = "unwanted") async throws
        -> (outcome: ChildProcess.Outcome, wasAsked: Bool)
    {
        try shell.writeProgram("touch ~/asked; echo '\(answer)'", to: "ask")
        let outcome = try await shell.script("cd; rm -f asked; GIT_ASKPASS=~/ask git ls-remote \(server.url)/walks.git")
        return (outcome, FileManager.default.fileExists(atPath: "\(shell.home)/asked"))
    }

    @Test func gitAsksOnceAndNeverWhileTheStoreIsLocked() async throws {
        let (shell, server) = (try Shell.workstation(), try server { $0 == "p=ss wörd:p=ss wörd" })
        try await shell.script(try recipe("credential git'")).succeeds()
        let first = try await list(server, in: shell, answering: "p=ss wörd")
        #expect(first.wasAsked && first.outcome.output.hasPrefix(Self.commit), "\(first.outcome.errors)")
        let second = try await list(server, in: shell)
        #expect(!second.wasAsked && second.outcome.output.hasPrefix(Self.commit) && second.outcome.errors.isEmpty)
        #expect(try shell.sandbox.files(containing: "p=ss wörd").isEmpty)

        try await shell.run("lock", "--all")
        let locked = try await list(server, in: shell)
        #expect(!locked.wasAsked && locked.outcome.status != 0 && locked.outcome.errors.contains("keyberth unlock"))
    }

    @Test func aRefusedPasswordIsForgotten() async throws {
        let (shell, server) = (try Shell.workstation(), try server { _ in false })
        try await shell.script(try recipe("credential git'")).succeeds()
        try await shell.script(#"printf 'url=\#(server.url)\nusername=a\npassword=old\n' | git credential approve"#)
        #expect(try await !list(server, in: shell).wasAsked && server.requests.last?.login == "a:old")
        try await shell.run("secret", "list").succeeds(printing: "")
    }

    @Test func oneServerGetsAFreshTokenAndARefusalReplacesIt() async throws {
        let tokens = try TokenServer()
        let shell = try Shell.workstation(tokens: tokens)
        let (own, other) = (try server { $0 == "oauth2:access-ada-2" }, try server { _ in false })
        try await shell.signInExpired("ada")
        try await shell.script(try recipe("--account").replacing("https://git.example.com", with: own.url)).succeeds()
        #expect(try await list(own, in: shell).outcome.status != 0)
        #expect(try await list(own, in: shell).outcome.output.hasPrefix(Self.commit))
        #expect(Set(own.requests.compactMap(\.login)) == ["oauth2:access-ada-1", "oauth2:access-ada-2"])
        #expect(tokens.refreshes == ["refresh-ada-0", "refresh-ada-1"] && tokens.revoked.isEmpty)
        try await shell.run("secret", "list").succeeds(printing: "")

        #expect(try await list(other, in: shell).wasAsked)
        #expect(other.requests.compactMap(\.login) == ["unwanted:unwanted"])
        try await shell.run("logout", "ada")
        let signedOut = try await list(own, in: shell)
        #expect(!signedOut.wasAsked && signedOut.outcome.errors.contains("signed out"))
    }

    @Test(arguments: [Backend.vault, .keyring]) func usersOfOneServerAreKeptApart(_ backend: Backend) async throws {
        let running = try await backend.start()
        let shell = try Shell.on(running)
        func ask(_ action: String, _ lines: String = "") async throws -> ChildProcess.Outcome {
            try await shell.run("credential", "git", action, input: "protocol=https\nhost=example.com\n\(lines)\n")
        }
        try await ask("get").succeeds(printing: "")
        try await ask("store", "username=ada\npassword=1\noauth_refresh_token=r\n").succeeds(printing: "")
        try await ask("store", "username=bob\npassword=2\n").succeeds()
        try await ask("store", "username=eve\npassword=3\npassword_expiry_utc=1\n").succeeds()
        try await ask("get").succeeds(printing: "username=bob\npassword=2\n")
        try await ask("get", "path=other.git\n").succeeds(printing: "")
        try await ask("erase", "username=ada\npassword=earlier\n").succeeds()
        try await ask("get", "username=ada\n").succeeds(printing: "username=ada\npassword=1\n")
        try await running.lock()
        let locked = try await ask("get")
        #expect(locked.status == 4 && locked.output == "quit=1\n")
    }

    @Test func credentialsThatAreStoredAtOnceAreAllKept() async throws {
        let script = #"""
            ask() { printf 'protocol=https\nhost=h\nusername=%s\npassword=p\n' $2 | "$0" credential git $1; }
            for user in 1 2 3 4 5 6; do ask store $user & done; wait
            for user in 1 2 3 4 5 6; do ask get $user; done | grep -c password
            """#
        try await Shell().script(script).succeeds(printing: "6\n")
    }

    @Test func badRequestsAreExplained() async throws {
        let shell = try Shell()
        try await shell.run("credential", "git", "store", input: "hunter2\n").fails(2, saying: "KEY=VALUE")
        try await shell.run("credential", "git", "erase", "--account", "ada").fails(2, saying: "--url")
        try await shell.run("credential", "git", "stroe").fails(2, saying: "get, store, erase")
        try await shell.run("credential", "git", "capability").succeeds(printing: "")
    }

    @Test func anAddressTooLongToStoreHasNoCredential() async throws {
        let request = "protocol=https\\nhost=git.example.com\\npath=\(String(repeating: "p", count: 300))\\n"
        try await Shell.workstation().script("printf '\(request)' | keyberth --app \(Sandbox.app) credential git get")
            .succeeds(printing: "")
    }
}
