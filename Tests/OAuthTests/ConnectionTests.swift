import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// Through the command, since these depend on a process's environment.
@Suite struct ConnectionTests {
    private func token(in home: Sandbox, at url: String, settings: String = "", environment: [String: String] = [:])
        async throws -> ChildProcess.Outcome
    {
        try home.configure(more: #""oauth": {"tokenURL": "\#(url)", "clientID": "walks", \#(settings)}"#)
        try await home.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
        return try await ChildProcess.run(
            [Products.command, "--app", Sandbox.app, "token", "ada"],
            environment: home.environment.merging(environment) { $1 })
    }

    @Test func httpsTrustsAPrivateAuthorityOnlyWhenItIsNamed() async throws {
        let home = try Sandbox()
        let folder = home.home.path
        let script = """
            cd "$0" && mkdir trusted || exit
            make="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            $make -keyout other.key -out other.pem -subj /CN=Other && $make -keyout ca.key -out trusted/ca.pem -subj /CN=Own &&
            $make -keyout id.key -out id.pem -subj /CN=id -CA trusted/ca.pem -CAkey ca.key \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE && openssl rehash trusted
            """
        let made = try await ChildProcess.run(["sh", "-c", script, folder], environment: home.environment)
        try #require(made.status == 0, "\(made.errors)")
        let server = try ChildProcess(
            [
                "/usr/bin/python3", "\(Products.root)/Tests/Servers/tls_server.py", "\(folder)/id.pem",
                "\(folder)/id.key",
            ],
            environment: home.environment)
        try await server.waitUntilReady("the server") { server.output.hasSuffix("\n") }
        let (port, own) = (server.output.dropLast(), "\(folder)/trusted/ca.pem")
        let (url, named) = ("https://127.0.0.1:\(port)/token", #""caFile": "\#(own)""#)

        #expect(try await token(in: home, at: url, settings: named).output == "over-tls\n")
        for environment in [["SSL_CERT_FILE": own], ["SSL_CERT_DIR": "\(folder)/trusted"]] {
            #expect(try await token(in: home, at: url, environment: environment).output == "over-tls\n")
        }
        let untrusted = [
            try await token(in: home, at: url),
            try await token(in: home, at: "https://localhost:\(port)/token", settings: named),
            try await token(
                in: home, at: url, settings: #""caFile": "\#(folder)/other.pem""#, environment: ["SSL_CERT_FILE": own]),
        ]
        for outcome in untrusted {
            #expect(outcome.status == 1 && outcome.errors.contains("oauth.caFile"), "\(outcome.errors)")
        }
        let unreadable = try await token(in: home, at: url, settings: #""caFile": "absent.pem""#)
        #expect(unreadable.status == 2 && unreadable.errors.contains("absent.pem"), "\(unreadable.errors)")
        #expect(server.errors.components(separatedBy: "POST /token").count == 4)
    }

    @Test func loopbackNeverGoesThroughAProxy() async throws {
        let (home, server, proxy) = (try Sandbox(), try TokenServer(), try LoopbackServer { _ in .init(502, "") })
        let outcome = try await token(
            in: home, at: server.settings.tokenURL, environment: ["http_proxy": proxy.url, "ALL_PROXY": proxy.url])
        #expect(outcome.output == "access-ada-1\n" && proxy.requests.isEmpty)
    }

    @Test func withoutLibcurlOnlyARefreshFails() async throws {
        let (home, server) = (try Sandbox(), try TokenServer())
        for name in ["libcurl.so.4", "libcurl-gnutls.so.4"] { try home.write("", to: "broken/\(name)") }
        home.setEnvironment(["LD_LIBRARY_PATH": "\(home.home.path)/broken"])
        let outcome = try await token(in: home, at: server.settings.tokenURL)
        #expect(outcome.status == 2 && outcome.errors.contains("libcurl4"), "\(outcome.errors)")
        #expect(try await home.keyberth("status").output.contains("ada") && server.refreshes.isEmpty)
    }
}
