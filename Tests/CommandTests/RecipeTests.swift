import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct RecipeTests {
    private let tokens: TokenServer
    private let shell: Shell

    init() async throws {
        tokens = try TokenServer()
        shell = try Shell.workstation(tokens: tokens)
        try await shell.run("secret", "set", "apiKey", input: "key one").succeeds()
        try await shell.signInExpired("ada")
        shell.environment["KEYBERTH_APP"] = nil
    }

    private func lock() async throws { try await shell.run("--app", Sandbox.app, "lock", "--all").succeeds() }

    private func startServers() async throws -> (process: ChildProcess, cluster: String, mail: String) {
        try await shell.script(
            """
            cd; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test \
                -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem
            """
        ).succeeds()
        let script = "\(Products.root)/Tests/Servers/recipe_servers.py"
        let process = try ChildProcess.daemon(
            ["/usr/bin/python3", script, "\(shell.home)/tls.pem", "\(shell.home)/tls.key"],
            environment: shell.environment)
        try await process.waitUntilReady("the servers") { process.output.hasSuffix("\n") }
        let ports = process.output.split(whereSeparator: \.isWhitespace).map(String.init)
        return (process, ports[0], ports[1])
    }

    /// This cron has an /etc, a spool and a /run of its own, so it sees none of the machine's jobs.
    @Test(.enabled("It takes root.") { geteuid() == 0 }) func cronRunsAJobWithASecretAndAFreshToken() async throws {
        let home = shell.home
        try shell.writeProgram(#"echo "$API_KEY, $API_TOKEN" > "$HOME/result""#, to: "bin/sync-walks")
        try shell.sandbox.write(
            try recipe("17 * * * *").replacing("17 * * * *", with: "@reboot"), to: "spool/cron/crontabs/root")
        try shell.sandbox.write("root:x:0:0::\(home):/bin/sh\n", to: "etc/passwd")
        try shell.sandbox.write(
            ["auth", "account", "session"].map { "\($0) required pam_permit.so\n" }.joined(), to: "etc/pam.d/cron")
        let cron = try ChildProcess.daemon(
            [
                "bwrap", "--bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--tmpfs", "/run",
                "--cap-add", "ALL", "--bind", "\(home)/etc", "/etc", "--bind", "\(home)/spool", "/var/spool",
                "\(Shell.clients)/cron", "-f",
            ], environment: shell.environment)
        let result = { (try? String(contentsOfFile: "\(home)/result", encoding: .utf8)) ?? "" }
        try await cron.waitUntilReady("cron's job") { result().hasSuffix("\n") }
        #expect(result() == "key one, access-ada-1\n")
    }

    @Test func direnvSetsTheVariableOrFails() async throws {
        try shell.sandbox.write(try recipe("# .envrc"), to: "project/.envrc")
        let use = "cd ~/project && direnv allow && direnv exec . printenv API_KEY"
        try await shell.script(use).succeeds(printing: "key one\n")
        try await lock()
        let locked = try await shell.script(use)
        #expect(locked.status != 0 && locked.output.isEmpty && locked.errors.contains("keyberth unlock"))
    }

    @Test func kubectlSendsAFreshToken() async throws {
        let servers = try await startServers()
        try shell.sandbox.write(try recipe("# ~/.kube/config"), to: ".kube/config")
        let get =
            "kubectl --server https://127.0.0.1:\(servers.cluster) --certificate-authority ~/tls.pem --user ada "
            + "get --raw /healthz"
        try await shell.script(get).succeeds(printing: "ok")
        #expect(servers.process.output.hasSuffix("\nBearer access-ada-1\n"))
        try await lock()
        let locked = try await shell.script(get)
        #expect(locked.status != 0 && locked.errors.contains("keyberth unlock"))
    }

    @Test func msmtpSendsWithAPasswordAndWithAToken() async throws {
        let servers = try await startServers()
        try await shell.run("--app", Sandbox.app, "secret", "set", "smtp", input: "mail word").succeeds()
        let settings = try recipe("# ~/.msmtprc").replacing("smtp.example.com", with: "127.0.0.1")
            .replacing("port 587", with: "port \(servers.mail)\ntls_trust_file \(shell.home)/tls.pem")
        try shell.sandbox.write(settings, to: ".msmtprc")
        let send = "echo hello | msmtp bob@example.com --account"
        try await shell.script("\(send) password && \(send) token").succeeds()
        #expect(servers.process.output.contains(#"PLAIN b'\x00ada@example.com\x00mail word'"#))
        #expect(servers.process.output.contains(#"auth=Bearer access-ada-1\x01"#))
        try await lock()
        let locked = try await shell.script("\(send) password")
        #expect(locked.status != 0 && locked.errors.contains("keyberth unlock"))
    }

    @Test func theUnitIsValidAndItsCommandBecomesTheServer() async throws {
        let unit = try recipe("[Service]")
        let path = try shell.sandbox.write(unit, to: "walks.service")
        try shell.writeProgram(#"echo "$$ $API_KEY""#, to: "bin/walks-server")
        let check = try await shell.script("systemd-analyze --user --man=no --generators=no verify \(path)")
        #expect(check.status == 0 && !check.errors.contains("walks.service"), "\(check.errors)")
        let words = try ["Environment=", "ExecStart="].flatMap { key in
            try #require(unit.split(separator: "\n").first { $0.hasPrefix(key) }).dropFirst(key.count)
                .replacing("%h", with: shell.home).split(separator: " ").map(String.init)
        }
        let service = try ChildProcess(["env"] + words, environment: ["HOME": shell.home])
        try await service.wait().succeeds(printing: "\(service.pid) key one\n")
        try await lock()
        try await ChildProcess.run(["env"] + words, environment: ["HOME": shell.home]).fails(4)
    }
}
