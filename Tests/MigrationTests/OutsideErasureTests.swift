import Keyberth
import KeyberthSystem
import KeyberthTestSupport
import KeyberthTesting
import Testing

@Suite struct OutsideErasureTests {
    /// Snapshots with a file of their own in the app's data folder.
    private struct Filed: ErasableSnapshotStore {
        let base = InMemorySnapshotStore()
        let path: String

        func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }
        func remove(_ widget: WidgetID) async throws { try await base.remove(widget) }
        func blank(ownedBy owner: SnapshotOwner) async throws { try await base.blank(ownedBy: owner) }
        func widgets() async throws -> [WidgetID] { try await base.widgets() }
        func erase() throws { try Folder.remove(path) }

        func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
            try AtomicFile.write([1], to: path, underLock: false)
            return try await base.publish(snapshot, to: widget)
        }

        func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
            base.changes(of: widget)
        }
    }

    @Test(arguments: ["plain", "filed"]) func outsideBackendsAreEmptied(_ snapshotBackend: String) async throws {
        let sandbox = try Sandbox()
        let (outside, plain) = (OutsideBackend(), InMemorySnapshotStore())
        let plugins = [
            outside.plugin, StorePlugin(name: "plain", refusingSecretsBecause: "") { _ in plain },
            StorePlugin(name: "filed", refusingSecretsBecause: "") { Filed(path: "\($0.dataFolder)/filed.db") },
        ]
        try sandbox.configure(
            sessions: #"{"backend": "outside", "options": {"shelf": "a"}}"#,
            snapshots: #"{"backend": "\#(snapshotBackend)"}"#)
        var configuration = try sandbox.configuration()
        configuration.reloadWidget = { _ in }
        let stores = try await Stores.open(configuration, plugins: plugins)
        try await stores.sessions.save(session("1"), for: ada)
        try await stores.snapshots.publish(WidgetSnapshot(content: 1), to: WidgetID("today"))
        #expect(try await Stores.eraseAndReport(configuration, plugins: plugins).left == [])
        #expect(try await plain.widgets() == [] && FileStatus.of(sandbox.dataFolder) == nil)
        #expect(try await outside.shelf("a").list(service: nil, account: nil) == [])
    }

    @Test func aFormerStoreIsErasedUnlessReplicasShareIt() async throws {
        let home = try await Household(withKeyring: true)
        let vault = try home.load(try await home.file("vault"))
        for (backend, left) in [("secret-service", 0), ("postgres", 1)] {
            let file = try await home.file(backend)
            try await home.open(file).secrets.save(Secret("v"), for: item("pin"))
            #expect(try await Stores.eraseAndReport(vault, plugins: Backend.plugins).left.count == left)
            #expect(try await home.leftovers(in: file).count == left)
        }
    }
}
