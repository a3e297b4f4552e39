import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct MovingSnapshotTests {
    /// Runs `beforeWrite` when a migration has compared a page of snapshots, and is about to write it.
    private struct Interrupted: WidgetSnapshotStore {
        let base: any WidgetSnapshotStore
        let beforeWrite: @Sendable () async throws -> Void

        func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }
        func remove(_ widget: WidgetID) async throws { try await base.remove(widget) }
        func widgets() async throws -> [WidgetID] { try await base.widgets() }
        func blank(ownedBy owner: SnapshotOwner) async throws { try await base.blank(ownedBy: owner) }

        func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
            base.changes(of: widget)
        }

        func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
            try await beforeWrite()
            return try await base.publish(snapshot, to: widget)
        }
    }

    @Test(arguments: ["preferences", "vault"]) func aCopyNeverReplacesANewerPublish(_ backend: String) async throws {
        let (home, other) = (try await Household(), try Sandbox())
        try other.configure(snapshots: #"{"backend": "\#(backend)"}"#)
        let (base, today) = (try await other.open().snapshots, try WidgetID("today"))
        let late = StorePlugin(name: "late", refusingSecretsBecause: "It is for snapshots.") { _ in
            Interrupted(base: base) { try await base.publish(WidgetSnapshot(content: "new"), to: today) }
        }
        let source = try await home.file("vault")
        let target = try await home.file("postgres", more: #""snapshots": {"backend": "late"}"#)
        try await home.open(source).snapshots.publish(WidgetSnapshot(content: "old"), to: today)
        try await Stores.migrate(from: home.load(source), to: home.load(target), plugins: [late] + Backend.plugins)
        #expect(try await base.read(today).get()?.decode(String.self) == "new")
        withExtendedLifetime(other) {}
    }

    @Test(arguments: ["vault", "secret-service", "postgres"])
    func snapshotsThatStayFollowAnotherMachinesSignOut(_ backend: String) async throws {
        let (home, other) = (try await Household(withKeyring: backend == "secret-service"), try await Household())
        let (source, target) = (try await home.file("postgres"), try await home.file(backend))
        let stores = try await home.open(source)
        for account in [try ada, try bob] {
            try await stores.sessions.save(session("\(account)"), for: account)
            try await stores.snapshots.publish(
                WidgetSnapshot(content: "walks", owner: stores.sessions.owner(for: account)), to: WidgetID("\(account)")
            )
        }
        try await other.open(source).sessions.remove(ada)
        #expect(try await stores.snapshots.read(WidgetID("ada")).get()?.state == .signedIn)

        if backend != "postgres" {
            let (folder, files) = ("\(home.sandbox.dataFolder)/widgets", FileManager.default)
            try files.moveItem(atPath: folder, toPath: "\(folder).away")
            try files.createSymbolicLink(atPath: folder, withDestinationPath: "\(folder).disk")
            #expect(await failure { try await home.migrate(source, to: target) }?.code == .unreachable)
            try await stores.secrets.save(Secret("still writable"), for: item("pin"))
            try files.moveItem(atPath: "\(folder).away", toPath: "\(folder).disk")
        }
        try await home.migrate(source, to: target)
        let snapshots = try await home.unchecked(target).snapshots
        #expect(try await snapshots.read(WidgetID("ada")).get()?.state == .signedOut)
        #expect(try await snapshots.read(WidgetID("bob")).get()?.state == .signedIn)
    }

    @Test func snapshotsThatStayOutlastAMigrationToADatabaseAndItsRefusal() async throws {
        let home = try await Household()
        let (source, widget) = (try await home.file("vault"), try WidgetID("today"))
        let (occupied, target) = (try await home.file("postgres"), try await home.file("postgres"))
        let other = try await Household()
        try await other.open(occupied).sessions.save(session("bob"), for: bob)
        let stores = try await home.open(source)
        try await stores.sessions.save(session("ada"), for: ada)
        try await stores.snapshots.publish(
            WidgetSnapshot(content: "walks", owner: stores.sessions.owner(for: ada)), to: widget)
        #expect(await failure { try await home.migrate(source, to: occupied) }?.code == .conflict)
        #expect(try await stores.snapshots.entry(for: widget, as: String.self).content == "walks")
        try await home.migrate(source, to: target)
        #expect(try await home.open(target).snapshots.entry(for: widget, as: String.self).content == "walks")
    }
}
