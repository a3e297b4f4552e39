import Foundation
import Keyberth
import KeyberthBackup
import KeyberthHarness
import KeyberthServer
import KeyberthTestSupport
import KeyberthTesting
import Testing

@Suite struct SweepTests {
    @Test func aSharedGroupThatDoesNotOpenStopsNoSweep() async throws {
        let (sandbox, reports) = (try Sandbox(), Reports())
        try sandbox.configure(more: #""accessGroups": ["family"]"#)
        try await sandbox.keyberth("secret", "set", "pin", "--group", "family", input: "1")
        try FileManager.default.removeItem(atPath: "\(sandbox.dataFolder)/../keyberth-groups")
        #expect(try await sandbox.open(clock: ManualClock(), reports: reports).sweep() == 0)
        #expect(reports.outcomes(of: .sweep).contains("damaged"))
    }

    @Test(arguments: Shop.backends) func onlyWhatHasExpiredIsSwept(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        #expect(try await shop.stores.sweep() == 0)
        let used = try await shop.signIn("ada")
        let idle = try await shop.signIn("bob")
        try await shop.stores.publish("w", owner: shop.web.owner(of: idle))
        _ = try await (0..<150).concurrentMap(width: 32) { _ in try await shop.web.begin(Cart()) }
        shop.clock.advance(by: .seconds(900))
        #expect(try await shop.areAlive(used) == [true])
        #expect(try await shop.stores.sweep() == 0)

        shop.clock.advance(by: .seconds(200))
        #expect(try await shop.stores.sweep() == 0)
        #expect(try await shop.stores.areShown("w") == [false])
        for _ in 0..<5 {
            shop.clock.advance(by: .seconds(720))
            #expect(try await shop.areAlive(used) == [true])
        }
        let rival = try #require(try await shop.otherStores.storage.journal.lock("sweep", waiting: .zero))
        #expect(try await shop.stores.sweep() == 0)
        await rival.release()
        #expect(try await shop.stores.sweep() == 151)

        #expect(try await shop.storedCount() == 1)
        #expect(try await shop.stores.areShown("w") == [false])
        #expect(try await shop.stores.news().last == "expired bob")
    }

    @Test(arguments: Shop.backends) func aClockThatJumpsSweepsNothing(_ backend: Backend) async throws {
        let shop = try await Shop(backend)
        let web = shop.web
        let id = try await web.begin(Cart())
        shop.clock.advance(by: .seconds(10 * 365 * 86_400))
        #expect(try await shop.stores.sweep() == 0)
        shop.clock.advance(by: .seconds(-10 * 365 * 86_400))
        #expect(try await shop.stores.sweep() == 0)
        #expect(try await web.read(id) != .missing)

        shop.clock.advance(by: .seconds(86_400))
        _ = try await shop.stores.sweep()
        shop.clock.advance(by: .seconds(3600))
        _ = try await shop.stores.sweep()
        #expect(try await shop.storedCount() == 0)
    }

    @Test func runSweepsUntilItIsCancelled() async throws {
        let shop = try await Shop(.vault)
        _ = try await shop.web.begin(Cart())
        shop.clock.advance(by: .seconds(1000))
        try await shop.stores.sweep()
        shop.clock.advance(by: .seconds(3600))
        let service = Task { try await shop.web.run() }
        try await waitUntil("the sweep") { try await shop.storedCount() == 0 }
        service.cancel()
        try await service.value
    }

    @Test(arguments: Backend.all) func anItemThatHasExpiredIsMissingInEveryWay(_ backend: Backend) async throws {
        let (running, clock) = (try await backend.start(), ManualClock())
        let stores = try await running.sandbox.open(clock: clock)
        let (secrets, id) = (stores.secrets, try SecretID(service: "codes", account: "1"))
        var options = SecretOptions(label: "first")
        options.expiresAt = clock.now + 60
        try await secrets.save(Cart(items: ["a"]), for: id, options: options)
        #expect(try await secrets.replace(Cart(items: ["b"]), for: id))
        let version = try await secrets.save(
            Cart(items: ["c"]), for: id, options: SecretOptions(attributes: ["x": "y"]))
        #expect(try await secrets.read(id, as: Cart.self) == .value(Cart(items: ["c"])))

        clock.advance(by: .seconds(61))
        #expect(try await secrets.read(id) == .missing)
        #expect(try await secrets.list().isEmpty)
        #expect(try await !secrets.replace(Cart(), for: id, options: SecretOptions(expiresAt: clock.now + 60)))
        #expect(await code { try await secrets.save(Cart(), for: id, expecting: version) } == .conflict)

        try await secrets.save(Secret("new"), for: id, expecting: .absent)
        let details = try #require(try await secrets.read(id).get()?.details)
        #expect(details.expiresAt == nil && details.label == nil && details.attributes.isEmpty)
        try await secrets.remove(id)
        #expect(try await !secrets.replace(Secret("back"), for: id))
        #expect(try await secrets.read(id) == .missing)
    }

    @Test(arguments: Backend.all) func pruningRemovesExpiredItemsAnHourLater(_ backend: Backend) async throws {
        let (running, clock) = (try await backend.start(more: #""accessGroups": ["family"]"#), ManualClock())
        let stores = try await running.sandbox.open(clock: clock)
        let ids = try ["short", "renewed", "reset"].map { try SecretID(service: "codes", account: $0) }
        for id in ids {
            try await stores.secrets.save(Secret("x"), for: id, options: SecretOptions(expiresAt: clock.now + 60))
        }
        if backend != .passphraseVault {
            try await stores.secrets(in: "family").save(
                Secret("x"), for: ids[0], options: SecretOptions(expiresAt: clock.now))
        }
        try await stores.secrets.replace(Secret("y"), for: ids[1], options: SecretOptions(expiresAt: clock.now + 9000))
        var forever = SecretOptions()
        forever.resets = .expiresAt
        try await stores.secrets.save(Secret("y"), for: ids[2], options: forever)

        let manager = SessionManager(stores: stores)
        clock.advance(by: .seconds(61))
        #expect(try await manager.prune().expired == 0)
        clock.advance(by: .seconds(3600))
        #expect(try await manager.prune().expired == (backend == .passphraseVault ? 1 : 2))
        #expect(try await stores.storage.store.list(service: "codes", account: nil).count == 2)
        await stores.close()
    }

    @Test func anExportKeepsExpiriesAndHoldsNoBrowserSession() async throws {
        let (old, new) = (try await Shop(.postgres), try await Shop(.vault))
        let cookie = try await old.signIn("ada")
        let ids = try ["soon", "later"].map { try SecretID(service: "codes", account: $0) }
        for (id, life) in zip(ids, [60.0, 600]) {
            try await old.stores.secrets.save(
                Secret("x"), for: id, options: SecretOptions(expiresAt: old.clock.now + life))
        }
        let file = "\(old.running.sandbox.home.path)/backup"
        try await old.stores.exportBackup(to: file, passphrase: Secret("passphrase"))
        new.clock.advance(by: .seconds(100))
        let report = try await new.stores.importBackup(from: file, passphrase: Secret("passphrase"))
        #expect(report.items == 1 && report.skipped.map(\.reason) == ["It has expired."])
        #expect(try await new.stores.secrets.list().map(\.details.expiresAt) == [old.clock.now + 600])
        #expect(try await new.areAlive(cookie) == [false])
    }

    @Test func theCommandSetsAnExpiry() async throws {
        let running = try await Backend.vault.start()
        try await running.sandbox.keyberth("secret", "set", "gone", "--expires-in", "0", input: "x")
        try await running.sandbox.keyberth("secret", "set", "kept", "--expires-in", "600", input: "x")
        #expect(try await running.sandbox.keyberth("secret", "get", "gone").status == 3)
        let list = try await running.sandbox.keyberth("secret", "list", "--json").output
        #expect(list.contains(#""expiresAt":"2"#) && list.contains(#""attributes":{}"#) && !list.contains("gone"))
    }
}
