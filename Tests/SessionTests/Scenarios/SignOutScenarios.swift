import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite(.serialized) struct SignOutScenarios {
    @Test(arguments: Backend.all, [["logout", "ada"], ["login", "bob", "--replacing", "ada"]])
    func aLateReplyIsDiscardedAndRevoked(_ backend: Backend, _ command: [String]) async throws {
        try await Scene.run(on: backend) { scene in
            try await scene.publish()
            let slow = try await scene.startHeldRefresh()
            let ending = try await scene.replica().start(command, input: Array(TokenServer.response("bob").utf8)).wait()
            #expect(ending.status == 0, "\(ending.errors)")
            #expect(try await scene.stores.sessions.read(scene.ada) == .missing)
            #expect(try await scene.snapshotState() == .signedOut)
            scene.server.release()
            let outcome = try await slow.wait()
            #expect(outcome.status == 3 && outcome.output.isEmpty)
            #expect(scene.server.revoked.contains("refresh-ada-1"))
            #expect(try await scene.records().isEmpty)
            #expect(try await scene.stores.sessions.accounts().map(\.description) == (command.count > 2 ? ["bob"] : []))
        }
    }

    @Test(arguments: Backend.all, [false, true])
    func aSignOutWhileLockedOrOfflineHoldsAndFinishes(_ backend: Backend, isLocked: Bool) async throws {
        try await Scene.run(on: backend) { scene in
            try await scene.publish()
            if isLocked { try await scene.running.lock() } else { scene.server.setRevocationDown(true) }
            let logout = try await scene.home.keyberth("logout", "ada")
            #expect(logout.status == 0 && logout.errors.contains("revocation"), "\(logout.errors)")
            #expect(try await scene.token(in: scene.home).status == 3)
            #expect(scene.server.revoked.isEmpty)
            // Nobody asks this manager for anything.
            let manager = try scene.manager()
            if isLocked { try await scene.running.unlock() } else { scene.server.setRevocationDown(false) }
            #expect(try await scene.token().status == 3)
            #expect(try await scene.snapshotState() == .signedOut)
            try await waitUntil("the clean-up") { try await !scene.hasPendingWork() }
            withExtendedLifetime(manager) {}
            #expect(scene.server.revoked == ["refresh-ada-0"])
            #expect(try await scene.records().isEmpty)
        }
    }

    @Test(arguments: Backend.all) func aDamagedRecordIsRemoved(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            let (id, storage) = (try #require(await scene.records().first), scene.stores.storage)
            try await storage.store.write(Secret(bytes: [1, 9, 9]), to: id, details: storage.details, expecting: nil)
            #expect(try await scene.token().status == 6)
            let logout = try await scene.replica().keyberth("logout", "ada")
            #expect(logout.status == 0 && logout.errors.isEmpty, "\(logout.errors)")
            #expect(try await scene.token().status == 3)
            #expect(try await scene.records().isEmpty)
        }
    }

    @Test(arguments: Backend.all) func aSignOutKilledAtAnyStepIsAllOrNothing(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            for step in 0..<30 {
                try await scene.save("g\(step)")
                try await scene.publish()
                let victim = try await scene.replica().startWorker("sign-out-until", "\(step)").wait()
                if victim.status == 0 {
                    #expect(step >= 6, "It was killed at only \(step) steps.")
                    return
                }
                try #require(victim.status == 128 + SIGKILL, "\(victim.errors)")
                // A database frees the locks of a dead client a moment later.
                let generations = try await scene.stores.storage.journal.entry(for: scene.ada)?.ended.map(
                    \.generation)
                for generation in generations ?? [] {
                    try await scene.stores.storage.journal.withLock(
                        generation.workLock, waiting: .seconds(60), for: "it"
                    ) {}
                }
                // The first step is the mark.
                let token = try await scene.token()
                #expect(token.output == (step == 0 ? "access-g0-0\n" : "") && token.status == (step == 0 ? 0 : 3))
                #expect(try await scene.snapshotState() == (step == 0 ? .signedIn : .signedOut))
                if step == 0 { continue }
                try await scene.replica().keyberth("status")
                #expect(victim.output == "refresh-g\(step)-0\n" || scene.server.revoked.contains("refresh-g\(step)-0"))
                #expect(try await scene.records().isEmpty)
                #expect(try await !scene.hasPendingWork())
            }
            Issue.record("The sign-out never finished.")
        }
    }

    @Test(arguments: Backend.all, [false, true])
    func aSlowWritersSnapshotIsRefused(_ backend: Backend, holdsSnapshots: Bool) async throws {
        try await Scene.run(on: backend, holdsSnapshots: holdsSnapshots) { scene in
            try await scene.publish()
            let signal = "\(scene.home.home.path)/go"
            let writer = try scene.replica().startWorker("publish-late", signal)
            try await waitUntil("the writer") { writer.output == "ready\n" || !writer.isRunning }
            try await scene.replica().keyberth("logout", "ada")
            // The account's next session is no licence for the last one's content.
            try await scene.save("again")
            try scene.home.write("", to: signal)
            #expect(try await writer.wait().output == "ready\nsignedOut\n", "\(writer.errors)")
            #expect(try await scene.snapshotState() == .signedOut)
            #expect(try scene.home.files(containing: "ada's").isEmpty)
        }
    }

    @Test(arguments: Backend.all) func pendingCleanUpSparesTheNextSession(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            try await scene.publish()
            try await scene.running.lock()
            #expect(try await scene.home.keyberth("logout", "ada").status == 0)
            try await scene.running.unlock()
            #expect(try await scene.replica().keyberth("login", "ada", input: TokenServer.response("next")).status == 0)
            try await scene.publish()
            #expect(try await scene.hasPendingWork())
            try await scene.replica().keyberth("status")
            #expect(try await !scene.hasPendingWork())
            #expect(scene.server.revoked == ["refresh-ada-0"])
            #expect(try await scene.token().output == "access-next-0\n")
            #expect(try await scene.snapshotState() == .signedIn)
            #expect(try await scene.records().count == 1)
        }
    }
}
