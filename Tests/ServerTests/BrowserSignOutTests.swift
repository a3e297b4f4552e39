import Keyberth
import KeyberthHarness
import KeyberthServer
import KeyberthTestSupport
import Testing

@Suite struct BrowserSignOutTests {
    @Test(arguments: Shop.backends) func eachEndsJustWhatItNames(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        let ids = try await (0..<5).concurrentMap(width: 5) { try await shop.signIn("ada", device: "\($0)") }
        let bobs = try await shop.signIn("bob")
        let device = try #require(try await shop.web.devices(of: ada).first { $0.name == "1" }?.id)

        try await shop.web.signOut(ids[0])
        try await shop.web.signOut(device: device, of: bob)
        #expect(try await shop.areAlive(ids[0], ids[1]) == [false, true])
        try await shop.web.signOut(device: #require(DeviceID(device.description)), of: ada)
        #expect(await code { try await shop.web.signOutOthers(ids[1]) } == .signedOut)
        #expect(try await shop.areAlive(ids[1], ids[2], ids[3]) == [false, true, true])
        try await shop.web.signOutOthers(ids[2])
        #expect(try await shop.areAlive(ids[2], ids[3], ids[4]) == [true, false, false])
        try await shop.web.signOutEverywhere(ada)
        try await shop.web.signOutEverywhere(ada)
        #expect(try await shop.areAlive(ids[2], bobs) == [false, true])

        let ends = try await shop.otherStores.events.entries(after: .oldest).map(\.event).filter {
            $0.kind == .signedOut
        }
        #expect(Set(ends.compactMap(\.device)).count == 5 && ends.count == 5 && ends[1].device == device)
        #expect(try await shop.storedCount() == 1)
    }

    @Test(arguments: Shop.backends) func aUserMayHaveMoreDevicesThanAPageHolds(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        _ = try await (0..<1100).concurrentMap(width: 64) { _ in try await shop.signIn("ada") }
        #expect(try await shop.other.devices(of: ada).count == 1100)
        try await shop.other.signOutEverywhere(ada)
        #expect(try await shop.storedCount() == 0)
    }

    @Test(arguments: Shop.backends) func changingItsIDDoesNotSaveASession(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        for _ in 0..<20 {
            let first = try await shop.signIn("ada")
            let thief = Task {
                var id = first
                for _ in 0..<10 { id = try await shop.other.signIn(id, as: ada, device: "thief") }
            }
            try await shop.web.signOutEverywhere(ada)
            _ = await thief.result
            #expect(try await shop.web.devices(of: ada).isEmpty)
        }
    }

    @Test(arguments: Shop.backends, [true, false]) func snapshotsEndWithTheirOwner(
        _ backend: Backend, areWithSessions: Bool
    ) async throws {
        let shop = try await Shop(backend, holdsSnapshots: areWithSessions)
        let (phone, laptop) = (try await shop.signIn("ada"), try await shop.signIn("ada"))
        let owners = try await [shop.web.owner(of: phone), shop.web.owner(of: laptop), shop.web.owner(for: ada)]
        #expect(try await shop.other.owner(of: phone) == owners[0])
        #expect(try await shop.other.owner(for: ada) == owners[2])
        for (widget, owner) in zip(["phone", "laptop", "user"], owners) {
            try await shop.stores.publish(widget, owner: owner)
        }
        #expect(try await shop.running.open().areShown("phone", "laptop", "user") == [true, true, true])

        try await shop.web.signOut(phone)
        #expect(try await shop.stores.areShown("phone", "laptop", "user") == [false, true, true])
        #expect(await code { try await shop.stores.publish("phone", owner: owners[0]) } == .signedOut)

        // A replica with snapshots of its own learns of it when it next looks.
        try await shop.other.signOutEverywhere(ada)
        #expect(try await shop.running.open().areShown("laptop", "user") == [false, false])
        #expect(await code { try await shop.web.owner(for: ada) } == .signedOut)
        _ = try await shop.signIn("ada")
        #expect(try await shop.web.owner(for: ada) != owners[2])
        #expect(await code { try await shop.stores.publish("user", owner: owners[2]) } == .signedOut)
    }

    @Test(arguments: Shop.backends) func aSignOutWhileLockedHidesTheSnapshotsAtOnce(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        let id = try await shop.signIn("ada")
        try await shop.stores.publish("w", owner: shop.web.owner(of: id))
        var states = shop.otherStores.snapshots.changes(of: try WidgetID("w")).makeAsyncIterator()
        #expect(try await states.next()?.get()?.state == .signedIn)

        try await shop.running.lock()
        try await shop.web.signOut(id)
        #expect(shop.reports.outcomes(of: .cleanUp) == ["beforeFirstUnlock"])
        try await shop.running.unlock()

        while let outcome = try await states.next(), (try? outcome.get())?.state != .signedOut {}
        #expect(try await shop.otherStores.areShown("w") == [false])
        let stored = try await shop.running.open().storage.store.read(.snapshot(WidgetID("w"))).get()?.value
            .revealText()
        #expect(stored?.contains("private") == false)
    }

    @Test(arguments: Shop.backends) func snapshotsGoBlankAfterTheUsersRecordWasDiscarded(_ backend: Backend)
        async throws
    {
        let shop = try await Shop(backend)
        _ = try await shop.signIn("ada")
        try await shop.stores.publish("first", owner: shop.web.owner(for: ada))
        let store = shop.stores.storage.store
        let user = try #require(try await store.list(service: SecretID.browserService + "-user", account: "ada").first)
        try await store.remove(user.id, expecting: nil)
        try await shop.stores.publish("second", owner: shop.web.owner(for: ada))
        #expect(try await shop.stores.areShown("first", "second") == [true, true])
        try await shop.other.signOutEverywhere(ada)
        #expect(try await shop.stores.areShown("first", "second") == [false, false])
    }
}
