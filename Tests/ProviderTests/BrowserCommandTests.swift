import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct BrowserCommandTests {
    @Test func theBrowserGetsNoSettingOfKeyberthsAndNoDatabasePassword() async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        try sandbox.configure(more: server.configuration)
        let seen = "\(sandbox.home.path)/environment"
        let browser = try sandbox.write("env > \(seen).new && mv \(seen).new \(seen)", to: "browser")
        sandbox.setEnvironment([
            "BROWSER": "sh \(browser)", "PGPASSWORD": "hunter2", "KEYBERTH_APP": Sandbox.app, "DISPLAY": ":77",
        ])
        let login = try sandbox.start(["login", "ada", "--browser"])
        defer { login.kill() }
        try await waitUntil("the browser") { FileManager.default.fileExists(atPath: seen) || !login.isRunning }
        try #require(login.isRunning, "\(login.errors)")
        let variables = try String(contentsOfFile: seen, encoding: .utf8).split(separator: "\n")
        #expect(variables.contains("DISPLAY=:77") && variables.contains("HOME=\(sandbox.home.path)"))
        #expect(variables.filter { $0.hasPrefix("KEYBERTH_") || $0.hasPrefix("PGPASSWORD=") } == [])
    }

    @Test func theBrowserDoesNotKeepTheCallersLock() async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        try sandbox.configure(more: server.configuration)
        let seen = "\(sandbox.home.path)/descriptors"
        let browser = try sandbox.write("ls -l /proc/$$/fd/ > \(seen).new && mv \(seen).new \(seen)", to: "browser")
        sandbox.setEnvironment(["BROWSER": "sh \(browser)", "KEYBERTH_APP": Sandbox.app])
        let login = try ChildProcess(
            ["flock", "\(sandbox.home.path)/callers.lock", Products.command, "login", "ada", "--browser"],
            environment: sandbox.environment)
        defer { login.kill() }
        try await waitUntil("the browser") { FileManager.default.fileExists(atPath: seen) || !login.isRunning }
        try #require(login.isRunning, "\(login.errors)")
        let descriptors = try String(contentsOfFile: seen, encoding: .utf8)
        #expect(descriptors.contains("/dev/null") && !descriptors.contains("callers.lock"), "\(descriptors)")
    }
}
