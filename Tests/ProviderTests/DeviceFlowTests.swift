import Foundation
import Keyberth
import KeyberthHarness
import KeyberthOAuth
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct DeviceFlowTests {
    @Test func itSlowsDownWhenToldAndOutlastsAnOutage() async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        let shown = Mutex<DevicePrompt?>(nil)
        server.offerDevice(["verification_uri": NSNull(), "verification_url": "https://id.example/d", "interval": "1"])
        server.answer(
            "/token", SignInServer.error("authorization_pending", status: 428), .init(502, "<html>"),
            SignInServer.error("slow_down"), SignInServer.error("authorization_pending", status: 200),
            .init(raw: ""), SignInServer.granted)
        let manager = try await SessionManager(sandbox.open(), ["work": server.settings], pauseScale: 0.05)
        let start = ContinuousClock.now
        try await manager.signInWithDevice(as: ada) { prompt in shown.withLock { $0 = prompt } }
        #expect(start.duration(to: .now) >= .seconds(0.05 * (1 + 1 + 2 + 6 + 6 + 12)))
        #expect(shown.withLock { [$0?.userCode, $0?.verificationURL] } == ["WDJB-MJHT", "https://id.example/d"])
        #expect(server.requests(to: "/token").map { $0.form["device_code"] } == Array(repeating: "hunter2", count: 6))
        #expect(try await manager.accessToken(for: ada) == Secret("access-new-0"))
    }

    @Test(arguments: [
        ("access_denied", 600, StoreError.Code.rejected), ("expired_token", 600, .expired),
        ("authorization_pending", 0, .expired), ("hunter2", 600, .server),
    ])
    func aFailureLeavesTheOldSession(_ answer: String, _ lifetime: Int, _ code: StoreError.Code) async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        server.offerDevice(["expires_in": lifetime])
        server.answer("/token", SignInServer.error(answer))
        let manager = try await SessionManager(sandbox.open(), ["work": server.settings])
        try await manager.signIn(session("old", lifetime: 3600), as: ada)
        let error = try await failure { try await manager.signInWithDevice(as: ada) { _ in } }
        #expect(error.code == code && !error.message.contains("hunter2"))
        #expect(try await manager.accessToken(for: ada) == Secret("access-old-0"))
    }

    @Test(arguments: ["--device", "--browser"])
    func ctrlCLeavesTheOldSession(_ way: String) async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        try sandbox.configure(more: server.configuration)
        sandbox.setEnvironment(["BROWSER": "true"])
        server.offerDevice(["user_code": "A\u{1B}]0;B\u{7}\nC", "verification_uri_complete": "file:///etc/passwd"])
        server.answer("/token", SignInServer.error("authorization_pending"))
        _ = try await sandbox.keyberth("login", "ada", input: TokenServer.response("old"))
        let login = try sandbox.start(["login", "ada", way])
        try await waitUntil("the address") { login.errors.contains("http") && login.errors.hasSuffix("\n") }
        login.signal(SIGINT)
        let outcome = try await login.wait()
        #expect(outcome.status != 0 && outcome.output == "")
        #expect(!["\u{1B}", "\u{7}", "\nC", "file:", "hunter2"].contains { outcome.errors.contains($0) })
        #expect(try await sandbox.keyberth("token", "ada").output == "access-old-0\n")
    }

    @Test(arguments: ["http://id.example/d", "javascript:alert(1)", "https://id.example/\u{1B}[2J", "-flag"])
    func onlyASafeAddressIsShown(_ address: String) async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        server.offerDevice(["verification_uri": address])
        let manager = try await SessionManager(sandbox.open(), ["work": server.settings])
        #expect(
            try await failure { try await manager.signInWithDevice(as: ada) { _ in Issue.record() } }.code == .server)
    }

    @Test(arguments: Backend.all)
    func theTrialWriteLeavesNothingBehind(_ backend: Backend) async throws {
        let (running, server) = (try await backend.start(), try SignInServer())
        server.answer("/token", SignInServer.error("access_denied"))
        let stores = try await running.open()
        let manager = try SessionManager(stores, ["work": server.settings])
        try await manager.signIn(session("old", lifetime: 3600), as: ada)
        let before = try await stores.storage.store.list(service: nil, account: nil).map(\.id)
        for account in [ada, bob] {
            #expect(try await failure { try await manager.signInWithDevice(as: account) { _ in } }.code == .rejected)
        }
        #expect(try await stores.storage.store.list(service: nil, account: nil).map(\.id) == before)
        #expect(try await stores.storage.journal.entry(for: ada)?.hasPendingWork == false)
        #expect(try await stores.storage.journal.entry(for: bob) == nil)
        #expect(try await manager.accessToken(for: ada) == Secret("access-old-0"))
        withExtendedLifetime(running) {}
    }

    @Test(arguments: ["--device", "--browser"])
    func aLockedStoreIsFoundOutFirst(_ way: String) async throws {
        let server = try SignInServer()
        let running = try await Backend.keyring.start(more: server.configuration)
        try await running.lock()
        let refused = try await running.sandbox.keyberth("login", "ada", way)
        #expect(refused.status == 4 && !refused.errors.contains("http") && server.requests(to: "/device").isEmpty)
        withExtendedLifetime(running) {}
    }
}
