import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct DockerHelperTests {
    private static let notFound = "credentials not found in native keychain\n"

    @Test func dockerLogsInAndOutThroughTheInstalledHelper() async throws {
        let shell = try Shell.workstation()
        let registry = try LoopbackServer { request in
            guard request.login == "ada:open \"sesame\"" else {
                return .init(401, "", headers: [#"WWW-Authenticate: Basic realm="registry""#])
            }
            return .init(200, "{}")
        }
        let host = "127.0.0.1:\(registry.port)"
        try await shell.script(#"rm ~/.local/bin/keyberth; \#(Products.root)/scripts/install.sh "$0" ~/.local"#)
            .succeeds()
        try shell.sandbox.write(try recipe("credsStore"), to: ".docker/config.json")
        try await shell.script(#"echo 'open "sesame"' | docker login --username ada --password-stdin \#(host)"#)
            .succeeds()
        try await shell.script("docker-credential-keyberth list").succeeds(printing: #"{"\#(host)":"ada"}"# + "\n")
        #expect(
            try shell.sandbox.files(in: "\(shell.home)/.docker").values.allSatisfy {
                !$0.contains(Data("\"auth\"".utf8))
            })

        // For a pull, the client hands the credential to the daemon.
        let daemon = try LoopbackServer { _ in .init(200, "") }
        func pull() async throws -> (sent: String?, errors: String) {
            let outcome = try await shell.script("docker --host tcp://127.0.0.1:\(daemon.port) pull \(host)/walks:1")
            let header = (daemon.requests.last?.headers["x-registry-auth"] ?? "").replacing("-", with: "+")
            let sent = try #require(Data(base64Encoded: header.replacing("_", with: "/")))
            return (try? JSON(parsing: Array(sent), of: "header")["password"]?.string, outcome.errors)
        }
        #expect(try await pull().sent == #"open "sesame""#)
        try await shell.run("lock", "--all")
        let locked = try await pull()
        #expect(locked.sent == nil && locked.errors.contains("keyberth unlock"), "\(locked.errors)")
        try await shell.run("unlock")

        try await shell.script(try recipe("ln -s")).succeeds()
        try shell.sandbox.write(#"{"credsStore": "keyberth-\#(Sandbox.app)"}"#, to: ".docker/config.json")
        shell.environment["KEYBERTH_APP"] = nil
        #expect(try await pull().sent == #"open "sesame""#)
        try await shell.script("docker logout \(host)").succeeds()
        try await shell.run("--app", Sandbox.app, "credential", "docker", "list").succeeds(printing: "{}\n")
    }

    @Test(arguments: [Backend.vault, .keyring]) func onlyAMissingCredentialIsNotFound(_ backend: Backend) async throws {
        let running = try await backend.start()
        let shell = try Shell.on(running)
        let credential = #"{"ServerURL":"https://index.docker.io/v1/","Username":"<token>","Secret":"s"}"#
        try await shell.run("credential", "docker", "store", input: credential).succeeds(printing: "")
        let get = { try await shell.run("credential", "docker", "get", input: "https://index.docker.io/v1/\n") }
        try await get().succeeds(printing: credential + "\n")
        let missing = try await shell.run("credential", "docker", "get", input: "other.example")
        #expect(missing.status == 3 && missing.output == Self.notFound && missing.errors.isEmpty)

        try await running.lock()
        for locked in [try await get(), try await shell.run("credential", "docker", "list")] {
            #expect(locked.status == 4 && locked.output.contains("unlock") && locked.errors.contains("unlock"))
        }
        guard let keyring = running.keyring else { return }
        keyring.stop()
        let away = try await get()
        #expect(away.status == 5 && away.output != Self.notFound)
    }

    @Test(arguments: [("store", #"{"Secret": "hunter2"}"#), ("store", "hunter2"), ("get", ""), ("fetch", "x")])
    func aBadRequestIsRefused(_ action: String, _ input: String) async throws {
        let outcome = try await Shell().run("credential", "docker", action, input: input)
        #expect(
            outcome.status == 2 && !outcome.errors.isEmpty && !(outcome.output + outcome.errors).contains("hunter2"))
    }
}
