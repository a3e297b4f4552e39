import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct KeyChangeTests {
    @Test(arguments: [Backend.vault, .postgres], [false, true])
    func aRefreshUnderWayIsSavedBeforeTheKeyChanges(_ backend: Backend, byRecovery: Bool) async throws {
        let server = try TokenServer()
        let running = try await backend.start(more: server.configuration())
        let sandbox = running.sandbox
        try await sandbox.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
        let stores = try await running.open()
        let code = try await stores.addRecoveryCode().code
        var target = stores.configuration
        target.sessions.keyFile = try sandbox.write(String(repeating: "6b", count: 32), to: "next.key")

        server.hold("ada")
        let refreshing = try sandbox.start(["token", "ada"])
        try await waitUntil("the refresh") { server.refreshes.count == 1 }
        let change = Task { [target] in
            if byRecovery {
                try await Stores.open(target, plugins: Backend.plugins).recover(with: code)
            } else {
                try await Stores.migrate(from: stores.configuration, to: target, plugins: Backend.plugins)
            }
        }
        // Had the key changed, this would throw.
        try await waitUntil("the change to wait") { try await stores.storage.fence.state() == .frozen }
        server.release()
        #expect(try await refreshing.wait().output == "access-ada-1\n")
        try await change.value

        let changed = try await Stores.open(target, plugins: Backend.plugins)
        #expect(try await changed.sessions.read(ada).get()?.refreshToken == Secret("refresh-ada-1"))
        #expect(try await changed.storage.fence.state() == nil)
        #expect(await failure { _ = try await running.open().sessions.read(ada) }?.code == .wrongKey)
    }
}
