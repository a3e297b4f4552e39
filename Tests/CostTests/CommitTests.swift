import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct CommitTests {
    @Test(arguments: Metered.backends, [true, false])
    func aSignInAndASignOutAreOneCommitAndARefreshTwo(_ backend: Backend, holdsSnapshots: Bool) async throws {
        let app = try await Metered(backend, holdsSnapshots: holdsSnapshots)
        for _ in 0..<2 {
            let cost = try await app.cost { try await app.signIn("ada") }
            #expect(cost.durableCommits == 1 && cost.locks == 0)
        }
        let refresh = try await app.cost { () throws in
            #expect(
                try await app.manager.accessToken(for: ada, rejected: Secret("access-ada"))
                    == Secret("access-refreshed"))
        }
        #expect(refresh.durableCommits == 2)
        try await app.publish("ada", owner: app.stores.sessions.owner(for: ada))
        for account in [try ada, try ada, try AccountID("nobody")] {
            let cost = try await app.cost { () throws in #expect(try await app.manager.signOut(account).isEmpty) }
            #expect(cost.durableCommits == 1 && cost.locks == 0)
        }
        #expect(try await app.stores.snapshots.read(WidgetID("ada")).get()?.state == .signedOut)
        #expect(try await app.stores.storage.storedGenerations(of: ada).isEmpty)
        #expect(try await app.stores.storage.journal.entries(onlyWithPendingWork: true).isEmpty)
    }

    @Test(arguments: Metered.backends) func switchingAccountsIsOneCommit(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await app.signIn("ada", publishing: true)
        let cost = try await app.cost {
            try await app.manager.signIn(session("bob"), as: AccountID("bob"), replacing: ada)
        }
        #expect(cost.durableCommits == 1)
        #expect(try await app.storedState("ada") == .signedOut)
        #expect(try await app.stores.sessions.accounts().map(\.description) == ["bob", "first"])
    }

    @Test(arguments: Metered.backends) func concurrentCallersShareCommitsAndFailAlone(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        let store = app.stores.storage.store
        let ids = try (0..<40).map { try SecretID(service: "s", account: "\($0)") }
        let isOpen = Mutex(false)
        let details = app.stores.storage.details
        let cost = try await app.cost {
            try await withThrowingTaskGroup(of: Void.self) { group in
                // The first commits are held up until all the others have queued behind them.
                app.storage.holdCommits { isOpen.withLock { $0 } }
                for (index, id) in ids.enumerated() {
                    group.addTask {
                        let write = {
                            try await store.write(
                                Secret("v"), to: id, details: details, expecting: index == 20 ? .random() : .absent)
                        }
                        if index == 20 { #expect(await code(of: write) == .conflict) } else { _ = try await write() }
                    }
                }
                try await waitUntil("the writers to queue") { app.queuedCommits + app.storage.heldCommits == ids.count }
                let givenUp = Task {
                    try await store.write(
                        Secret("v"), to: SecretID(service: "s", account: "no"), details: details, expecting: .absent)
                }
                try await waitUntil("the last writer") { app.queuedCommits + app.storage.heldCommits > ids.count }
                givenUp.cancel()
                await #expect(throws: CancellationError.self) { try await givenUp.value }
                isOpen.withLock { $0 = true }
                try await group.waitForAll()
            }
        }
        #expect(cost.durableCommits <= 8)
        #expect(Set(try await store.list(service: "s", account: nil).map(\.id)) == Set(ids).subtracting([ids[20]]))
    }

    @Test(arguments: Metered.backends) func aSignOutWhoseCleanUpIsRefusedStillEndsTheSession(_ backend: Backend)
        async throws
    {
        let app = try await Metered(backend)
        try await app.signIn("ada", publishing: true)
        app.storage.beforeCommit.withLock { $0 = { throw StoreError(.system, "The disk is full.") } }
        try await app.manager.signOut(ada)
        #expect(try await app.stores.sessions.read(ada).get() == nil)
        #expect(try await app.storedState("ada") == .signedOut)
    }

    @Test(arguments: Metered.backends) func aSaveThatASignOutOvertakesLeavesNoRecord(_ backend: Backend) async throws {
        let app = try await Metered(backend, protection: .writableWhenLocked)
        let other = try await app.running.open()
        // Locked, the save cannot read the version that it replaces.
        for isLocked in [false, true] {
            try await app.signIn("ada")
            if isLocked { try await app.stores.lock() }
            app.storage.beforeCommit.withLock { $0 = { try await other.sessions.remove(ada) } }
            try await app.stores.sessions.save(session("late"), for: ada)
            #expect(try await other.storage.storedGenerations(of: ada).isEmpty)
            #expect(try await other.sessions.read(ada) == .missing)
        }
    }

    @Test(arguments: Metered.backends) func aSignInThatLandsAfterASignOutIsRefused(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await app.manager.signOut(ada)
        let store = try #require(app.stores.storage.store as? any BatchingStore)
        let entry = StoreBatch.Entry(
            .signedIn(Generation()), for: try ada, expecting: try await store.state(of: ada).version)
        try await app.manager.signOut(ada)
        #expect(try await !store.apply(StoreBatch(entries: [entry])))
    }
}
