public import Keyberth
import KeyberthSystem
import Synchronization

/// A snapshot store in memory. Like the preferences file, it never locks.
public final class InMemorySnapshotStore: WidgetSnapshotStore {
    private let faults: Faults
    private let locks: InMemoryLocks = InMemoryLocks()
    private let stored: Mutex<[WidgetID: WidgetSnapshot]> = Mutex([:])
    private let changeSignal: Broadcast<Void> = Broadcast()

    /// Makes an empty store that fails as `faults` says.
    public init(faults: Faults = Faults()) { self.faults = faults }

    /// Reads the widget's snapshot.
    public func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> {
        try faults.read(.snapshotRead) { stored.withLock { $0[widget] }.map(ReadOutcome.value) ?? .missing }
    }

    /// Replaces the widget's snapshot, unless its owner's session has ended.
    @discardableResult
    public func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await exclusively {
            let next: WidgetSnapshot = try await snapshot.succeeding(stored.withLock { $0[widget] })
            try change { $0[widget] = next }
            return next
        }
    }

    /// Removes the widget's snapshot.
    public func remove(_ widget: WidgetID) async throws { try await exclusively { try change { $0[widget] = nil } } }

    /// Replaces each of the owner's snapshots with a signed-out one.
    public func blank(ownedBy owner: SnapshotOwner) async throws {
        try await exclusively { try change { $0 = $0.mapValues { $0.owner == owner ? $0.blanked() : $0 } } }
    }

    /// The widgets that have a snapshot.
    public func widgets() async throws -> [WidgetID] {
        try faults.run(.snapshotRead) { stored.withLock { $0.keys.sorted() } }
    }

    /// The widget's snapshot now, and again after each change.
    public func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        observe {
            let rings: AsyncStream<Void> = self.changeSignal.listen()
            return [ChangeSignals { await rings.first { true } }]
        } read: {
            try await self.read(widget)
        }
    }

    private func exclusively<Value>(_ body: () async throws -> Value) async throws -> Value {
        try await locks.withLock("snapshots", waiting: .seconds(60), for: "another snapshot", body)
    }

    private func change(_ body: (inout [WidgetID: WidgetSnapshot]) -> Void) throws {
        defer { changeSignal.send(()) }
        try faults.run(.snapshotWrite) { stored.withLock { body(&$0) } }
    }
}
