import Keyberth
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct OwnerIndexTests {
    @Test(arguments: Metered.backends) func aSignOutCostsTheSameAmongManySnapshots(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await app.signIn("ada", publishing: true)
        let alone = try await app.cost { try await app.manager.signOut(ada) }
        try await inParallel(150) { try await app.signIn("user-\($0)", publishing: true) }
        try await app.signIn("ada", publishing: true)
        #expect(try await app.cost { try await app.manager.signOut(ada) } == alone)
        #expect(try await [app.storedState("ada"), app.storedState("user-7")] == [.signedOut, .signedIn])
    }

    @Test(arguments: Metered.backends) func aPublishTakesNoLock(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await app.signIn("ada")
        let owner = try await app.stores.sessions.owner(for: ada)
        let cost = try await app.cost { try await app.publish("ada", owner: owner) }
        #expect(cost.durableCommits == 1 && cost.locks == 0)
    }

    @Test(arguments: Metered.backends) func aPublishAndASignOutCannotPassEachOther(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        let other = try await app.running.replica().open()
        try await app.signIn("ada")
        var owner = try await other.sessions.owner(for: ada)
        app.storage.beforeCommit.withLock { [owner] in
            $0 = {
                try await other.snapshots.publish(WidgetSnapshot(content: "late", owner: owner), to: WidgetID("first"))
            }
        }
        #expect(try await app.manager.signOut(ada).isEmpty)
        #expect(try await app.storedState("first") == .signedOut)

        try await app.signIn("ada")
        owner = try await app.stores.sessions.owner(for: ada)
        app.storage.beforeCommit.withLock { $0 = { try await other.sessions.remove(ada) } }
        #expect(await code { try await app.publish("second", owner: owner) } == .signedOut)
        #expect(try await app.storedState("second") == nil)
    }

    @Test(arguments: Metered.backends) func aPublishThatLeavesTheEntryAloneIsBlankedToo(_ backend: Backend) async throws
    {
        let app = try await Metered(backend)
        let other = try await app.running.replica().open()
        try await app.signIn("ada")
        // Without its account, an owner is treated as release 1.0.0 treats every one.
        let owner = SnapshotOwner(try await other.sessions.owner(for: ada).generation) { true }
        app.storage.beforeCommit.withLock {
            $0 = { try await other.snapshots.publish(WidgetSnapshot(content: "late", owner: owner), to: WidgetID("w")) }
        }
        #expect(try await app.manager.signOut(ada).isEmpty)
        #expect(try await app.storedState("w") == .signedOut)
    }

    @Test(arguments: Metered.backends) func aDamagedEntryHidesNoSnapshotFromASignOut(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        for name in ["ada", "bob", "cy"] { try await app.signIn(name, publishing: true) }
        try await app.damageIndex()
        try await app.manager.signOut(ada)
        try await app.stores.rekey()
        try await app.manager.signOut(AccountID("bob"))
        let states = try await [app.storedState("ada"), app.storedState("bob"), app.storedState("cy")]
        #expect(states == [.signedOut, .signedOut, .signedIn])
    }

    @Test(arguments: Metered.backends) func nothingOutlivesASignOutAmongBusyPublishers(_ backend: Backend) async throws
    {
        let app = try await Metered(backend)
        let other = try await app.running.replica().open()
        for round in 0..<5 {
            try await app.signIn("ada")
            let owner = try await other.sessions.owner(for: ada)
            try await inParallel(5) { index throws in
                if index == 4 { return #expect(try await app.manager.signOut(ada).isEmpty) }
                let ending = await code {
                    while true {
                        try await other.snapshots.publish(
                            WidgetSnapshot(content: round, owner: owner), to: WidgetID("w\(index)"))
                    }
                }
                #expect(ending == .signedOut)
            }
            for index in 0..<4 { #expect(try await app.storedState("w\(index)") != .signedIn) }
        }
    }

    @Test(arguments: Metered.backends) func aSnapshotThatChangesHandsEndsWithItsNewOwner(_ backend: Backend)
        async throws
    {
        let app = try await Metered(backend)
        try await app.signIn("ada", publishing: true)
        try await app.signIn("bob")
        try await app.publish("ada", owner: app.stores.sessions.owner(for: AccountID("bob")))
        try await app.manager.signOut(ada)
        #expect(try await app.storedState("ada") == .signedIn)
        try await app.stores.rekey()
        try await app.manager.signOut(AccountID("bob"))
        #expect(try await app.storedState("ada") == .signedOut)
        #expect(try await !app.kinds().contains(512))
    }

    @Test(arguments: Metered.backends) func snapshotsOutsideTheIndexAreBlankedAndEntered(_ backend: Backend)
        async throws
    {
        let app = try await Metered(backend)
        try await inParallel(150) { try await app.signIn("user-\($0)", publishing: true) }
        try await app.dropFromIndex()
        #expect(try await app.stores.snapshots.widgets().count == 150)
        #expect(try await app.manager.signOut(AccountID("user-1")).isEmpty)
        #expect(try await !app.kinds().contains(1))
        #expect(try await app.cost { try await app.manager.signOut(AccountID("user-2")) }.rows < 10)
        let states = try await [app.storedState("user-1"), app.storedState("user-2"), app.storedState("user-3")]
        #expect(states == [.signedOut, .signedOut, .signedIn])
    }

    @Test(arguments: Metered.backends) func onlyTheBlankedWidgetIsReloaded(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        for name in ["ada", "bob"] { try await app.signIn(name, publishing: true) }
        try await app.manager.signOut(AccountID("bob"))
        let reloaded = Mutex<[String]>([])
        var configuration = try app.running.sandbox.configuration()
        configuration.reloadWidget = { widget in reloaded.withLock { $0.append(widget.description) } }
        try await Stores.open(configuration, plugins: Backend.plugins).sessions.remove(ada)
        #expect(reloaded.withLock { $0 } == ["ada"])
    }
}
