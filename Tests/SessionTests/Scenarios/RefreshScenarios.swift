import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite(.serialized) struct RefreshScenarios {
    @Test(arguments: Backend.all) func sixteenProcessesRefreshOnce(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            let first = try await scene.startHeldRefresh()
            let rivals = try (1..<16).map { _ in try scene.replica().start(["token", "ada"]) }
            // By the time that a later process has come and gone, the rivals are queueing.
            #expect(try await scene.replica().keyberth("token", "ada", "--no-refresh").status != 0)
            scene.server.release()
            for process in [first] + rivals {
                let outcome = try await process.wait()
                #expect(outcome.output == "access-ada-1\n", "\(outcome.errors)")
            }
            #expect(scene.server.refreshes == ["refresh-ada-0"])
        }
    }

    @Test(arguments: Backend.all, [false, true])
    func aLateRejectionLeavesTheNewerSession(_ backend: Backend, bySigningIn: Bool) async throws {
        try await Scene.run(on: backend) { scene in
            scene.server.script(.init(400, #"{"error": "invalid_grant"}"#))
            let slow = try await scene.startHeldRefresh()
            if bySigningIn {
                try await scene.replica().keyberth("login", "ada", input: TokenServer.response("newer"))
            } else {
                try await scene.save("newer")
            }
            scene.server.release()
            #expect(try await slow.wait().output == "access-newer-0\n")
            #expect(try await scene.storedRefreshToken() == "refresh-newer-0")
            #expect(try await scene.records().count == 1)
        }
    }

    @Test(arguments: Backend.all) func cancellingOneWaiterStopsNothing(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            let manager = try scene.manager()
            scene.server.hold("ada")
            // The one that is cancelled is the one that began the refresh.
            let first = Task { try await manager.accessToken(for: scene.ada) }
            try await waitUntil("the refresh") { !scene.server.refreshes.isEmpty }
            let others = (0..<2).map { _ in Task { try await manager.accessToken(for: scene.ada) } }
            first.cancel()
            await #expect(throws: CancellationError.self) { try await first.value }
            scene.server.release()
            for other in others { #expect(try await other.value == Secret("access-ada-1")) }
            #expect(try await scene.token().output == "access-ada-1\n")
            #expect(scene.server.refreshes.count == 1)
        }
    }

    @Test(arguments: Backend.all) func aFailingServerSignsNobodyOut(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            let replies: [LoopbackServer.Reply] = [
                .init(503, #"{"error": "invalid_grant"}"#), .init(429, ""), .init(200, "<html>Sign in to the Wi-Fi"),
            ]
            for reply in replies {
                scene.server.script(reply)
                let outcome = try await scene.token()
                #expect(
                    ![0, 3].contains(outcome.status) && outcome.errors.contains("token server"), "\(outcome.errors)")
                #expect(try await scene.storedRefreshToken() == "refresh-ada-0")
            }
            #expect(try await scene.token().output == "access-ada-1\n")
        }
    }

    @Test(arguments: Backend.all) func aReplyThatComesAfterTheTimeOutIsSaved(_ backend: Backend) async throws {
        try await Scene.run(on: backend, serverTimeout: 0.2) { scene throws in
            scene.server.hold("ada")
            let process = try scene.replica().start(["token", "ada"])
            if Scene.isInContainer {
                try await waitUntil("the refresh") { !scene.server.refreshes.isEmpty }
                try await Task.sleep(for: .milliseconds(500))
            } else {
                #expect(try await process.wait().status == 5)
            }
            #expect(try await scene.storedRefreshToken() == "refresh-ada-0")
            // The time-out has passed, and the reply comes only now.
            scene.server.release()
            try await waitUntil("the late reply") { try await scene.storedRefreshToken() == "refresh-ada-1" }
            try await scene.waitForTurn()
            #expect(try await process.wait().status == 5 && scene.server.refreshes.count == 1)
        }
    }

    @Test(arguments: Backend.all, [Protection.afterFirstUnlock, .whenUnlocked])
    func aTokenRotatedWhileLockedSurvives(_ backend: Backend, _ protection: Protection) async throws {
        try await Scene.run(on: backend, protection: protection) { scene in
            let process = try await scene.startHeldRefresh(in: scene.home)
            try await scene.running.lock()
            scene.server.release()
            #expect(try await process.wait().output == "access-ada-1\n", "\(process.errors)")
            #expect(try await scene.token(in: scene.home).status == 4)
            #expect(try scene.home.files(containing: "refresh-ada-1").isEmpty)
            try await scene.running.unlock()
            #expect(try await scene.token().output == "access-ada-1\n")
            #expect(try await scene.storedRefreshToken() == "refresh-ada-1")
            #expect(try await scene.records().count == 1)
            #expect(scene.server.refreshes.count == 1)
        }
    }

    @Test(arguments: Backend.all, [false, true])
    func aKilledRefreshIsTriedOnceMore(_ backend: Backend, wasSpent: Bool) async throws {
        try await Scene.run(on: backend) { scene in
            if !wasSpent { scene.server.script(.init(503, "")) }
            let victim = try await scene.startHeldRefresh()
            let next = try scene.replica().start(["token", "ada"])
            victim.kill()
            try await waitUntil("the takeover") { scene.server.refreshes.count == 2 }
            scene.server.release()
            let outcome = try await next.wait()
            if wasSpent {
                #expect(outcome.status == 3 && outcome.errors.contains("interrupted"), "\(outcome.errors)")
                #expect(try await scene.records().isEmpty)
            } else {
                #expect(outcome.output == "access-ada-1\n", "\(outcome.errors)")
            }
            #expect(scene.server.refreshes == ["refresh-ada-0", "refresh-ada-0"])
        }
    }

    @Test(arguments: Backend.all) func aSparseShortLivedReplyIsSaved(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene throws in
            scene.server.script(.init(200, #"{"access_token": "brief", "expires_in": 0}"#))
            #expect(try await scene.token().output == "brief\n")
            #expect(try await scene.stores.sessions.read(scene.ada).get()?.accessToken == Secret("brief"))
            #expect(try await scene.token().output == "access-ada-1\n")
            #expect(scene.server.refreshes == ["refresh-ada-0", "refresh-ada-0"])
        }
    }
}
