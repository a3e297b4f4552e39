import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// What other configurations, processes and machines make of a session.
@Suite(.serialized) struct ElsewhereScenarios {
    @Test(arguments: Backend.all) func anEditedConfigurationSendsNothingToItsNewServer(_ backend: Backend) async throws
    {
        try await Scene.run(on: backend) { scene in
            let other = try TokenServer()
            try await scene.home.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
            let text = try String(contentsOfFile: scene.home.configurationPath, encoding: .utf8)
            let edited = try scene.home.write(
                text.replacing(scene.server.configuration(), with: other.configuration()), to: "other.json")
            #expect(try await scene.home.keyberth("--config", edited, "token", "ada").status == 2)
            #expect(try await scene.token().output == "access-ada-1\n")
            #expect(
                try await scene.home.keyberth("--config", edited, "logout", "ada").errors.contains("nothing was sent"))
            try await scene.home.keyberth("--config", edited, "status")
            try await scene.replica().keyberth("status")
            #expect(scene.server.revoked == ["refresh-ada-1"] && other.refreshes + other.revoked == [])
        }
    }

    @Test(arguments: Backend.all) func everyProcessKeepsToRetryAfter(_ backend: Backend) async throws {
        try await Scene.run(on: backend) { scene in
            scene.server.script(.init(429, "", headers: ["Retry-After: 600"]))
            for _ in 0..<3 { #expect(try await scene.token().status == 1) }
            try await scene.save("ada", lifetime: 59)
            #expect(try await scene.token().output == "access-ada-0\n")
            #expect(scene.server.refreshes.count == 1)
        }
    }

    @Test(arguments: [Backend.vault, .postgres]) func aSnapshotIsHiddenFromTheMarkOn(_ backend: Backend) async throws {
        try await Scene.run(on: backend, holdsSnapshots: true) { scene in
            try await scene.publish()
            let widget = try await Stores.openSnapshots(scene.replica().configuration(), plugins: Backend.plugins)
            var changes = widget.changes(of: scene.widget).makeAsyncIterator()
            #expect(try await changes.next()?.get()?.state == .signedIn)
            // As after a sign-out that was killed at once.
            try await scene.stores.storage.journal.update(scene.ada) { $0.signOut(at: Date(), revoking: false) }
            #expect(try await widget.read(scene.widget).get()?.state == .signedOut)
            if backend == .postgres { #expect(try await changes.next()?.get()?.state == .signedOut) }
            // The record can go before the snapshot does.
            for id in try await scene.records() { try await scene.stores.storage.store.remove(id, expecting: nil) }
            #expect(try await !scene.replica().keyberth("snapshot", "get", "today").output.contains("walk"))
        }
    }

    @Test(arguments: [("get", false), ("watch", false), ("watch", true)]) func aMachineWithOnlyAWidgetBlanksItToo(
        _ verb: String, hasPassphrase: Bool
    ) async throws {
        let running = try await Backend.postgres.start()
        let (here, there) = (running.sandbox, try running.replica())
        try await here.keyberth("login", "ada", input: TokenServer.response("ada"))
        try await here.keyberth("snapshot", "publish", "today", "--account", "ada", input: #""a walk""#)
        let flags = hasPassphrase ? ["--passphrase-file", try here.write("open sesame", to: "phrase")] : []
        let watcher = verb == "watch" ? try here.start(["snapshot", "watch", "today"] + flags) : nil
        try await waitUntil("the first line") { watcher?.output.contains("a walk") != false }
        #expect(try await there.keyberth("logout", "ada").status == 0)
        try await waitUntil("the blanking") {
            if let watcher { return watcher.output.contains("signedOut") }
            return try await here.keyberth("snapshot", "get", "today").output.contains("signedOut")
        }
    }

    @Test func aSignInUnderAMistakenSettingIsBoundAllTheSame() async throws {
        let (home, own, other) = (try Sandbox(), try TokenServer(), try TokenServer())
        try home.configure(
            more: own.configuration().replacing(#""clientID""#, with: #""clientAuthentication": "post", "clientID""#))
        try await home.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
        try home.configure(more: other.configuration())
        #expect(try await home.keyberth("token", "ada").status == 2 && other.refreshes.isEmpty)
        try home.configure(more: own.configuration())
        #expect(try await home.keyberth("token", "ada").output == "access-ada-1\n")
    }

    @Test(arguments: [false, true]) func eachMachineBlanksItsOwnSnapshots(inBackground: Bool) async throws {
        let running = try await Backend.postgres.start()
        let (here, there) = (try await running.open(), try running.replica())
        let (ada, bob) = (try AccountID("ada"), try AccountID("bob"))
        for account in [ada, bob] {
            try await here.sessions.save(AuthSession(accessToken: Secret("a")), for: account)
            let snapshot = try WidgetSnapshot(
                content: "\(account)'s walk", owner: await here.sessions.owner(for: account))
            try await here.snapshots.publish(snapshot, to: WidgetID("\(account)"))
        }
        let manager = inBackground ? SessionManager(stores: here) : nil
        #expect(try await there.keyberth("logout", "ada").status == 0)
        if !inBackground { _ = try await running.open() }
        try await waitUntil("the blanking", timeout: inBackground ? .seconds(60) : .zero) {
            try await here.snapshots.read(WidgetID("ada")).get()?.state == .signedOut
        }
        await manager?.shutdown()
        #expect(try await here.snapshots.read(WidgetID("bob")).get()?.state == .signedIn)
        #expect(try running.sandbox.files(containing: "ada's").isEmpty)
    }
}
