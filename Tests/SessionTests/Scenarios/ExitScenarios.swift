import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite(.serialized) struct ExitScenarios {
    @Test func anAppThatEndsWithNoShutdownStillSavesItsEarlyRefresh() async throws {
        try await Scene.run(on: .vault) { scene in
            try await scene.save("ada", lifetime: 59)
            scene.server.hold("ada")
            let app = try scene.home.startWorker("token-then-exit")
            try await waitUntil("the token") { !app.output.isEmpty || !app.isRunning }
            scene.server.release()
            #expect(try await app.wait().output == "access-ada-0\n")
            // On a slow machine, the app may have ended before anything was sent.
            #expect(try await scene.storedRefreshToken() == "refresh-ada-\(scene.server.refreshes.count)")
        }
    }

    @Test func soDoesOneWhoseOwnClientUsesOpenSSL() async throws {
        try await Scene.run(on: .vault) { scene in
            try await scene.save("ada", lifetime: 59)
            let outcome = try await scene.home.startWorker("own-client-then-exit").wait()
            #expect(outcome.status == 0 && outcome.output == "access-ada-0\n", "\(outcome.errors)")
            #expect(try await scene.storedRefreshToken() == "refresh-own")
        }
    }

    /// A thread may still be connecting or hanging up. The first case loads libcurl, and the second libpq.
    @Test(arguments: [(Backend.vault, 0), (.postgres, 3600)])
    func theOpenSSLThatKeyberthLoadsIsNotFreedAtExit(_ backend: Backend, lifetime: Int) async throws {
        try await Scene.run(on: backend) { scene in
            try await scene.save("ada", lifetime: lifetime)
            let outcome = try await scene.home.startWorker("openssl-at-exit").wait()
            #expect(outcome.output.hasSuffix("used: true\nusable at exit: true\n"), "\(outcome.errors)")
        }
    }
}
