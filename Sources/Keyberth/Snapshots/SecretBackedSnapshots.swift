import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Snapshots on top of any secret store.
struct SecretBackedSnapshots: WidgetSnapshotStore {
    private let store: any SecretStore
    private let details: SecretDetails
    private let locks: any NamedLocks
    private let folder: String
    private let timeout: Duration
    private let owners: OwnerLookup?

    init(store: any SecretStore, context: BackendContext, holdsSessions: Bool) {
        owners = holdsSessions ? (store as? any JournalingStore).map(OwnerLookup.init) : nil
        self.store = store
        details = context.settings.details(in: store)
        folder = "\(context.dataFolder)/snapshots-\(context.settings.backend.lowercased())"
        locks = (store as? any JournalingStore)?.journal ?? LockFile("\(folder)/locks")
        timeout = context.timeout
    }

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> {
        let outcome: ReadOutcome<WidgetSnapshot> = try await stored(widget)
        guard case .value(let snapshot) = outcome, let owner = snapshot.owner else { return outcome }
        do {
            guard try await hasEnded(owner) else { return outcome }
        } catch {
            return try ReadOutcome(catching: error)
        }
        var hidden: WidgetSnapshot = snapshot.blanked()
        hidden.revision = snapshot.revision + 1
        hidden.generatedAt = snapshot.generatedAt
        return .value(hidden)
    }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await changing {
            let previous: WidgetSnapshot?
            do {
                previous = try await read(widget).get()
            } catch let error as StoreError where [.damaged, .locked, .beforeFirstUnlock].contains(error.code) {
                // Class B can be written though not read; for the others the write below is refused too.
                previous = nil
            }
            let next: WidgetSnapshot = try await snapshot.succeeding(previous)
            try await write(next, to: widget)
            // A database connection that broke took the lock with it, so a sign-out may have slipped in.
            if try await snapshot.owner?.isCurrent?() == false {
                try await blank(widget, ownedBy: next.owner)
                throw WidgetSnapshot.ownerHasEnded
            }
            return next
        }
    }

    func remove(_ widget: WidgetID) async throws {
        try await changing { try await store.remove(.snapshot(widget), expecting: nil) }
    }

    func blank(ownedBy owner: SnapshotOwner) async throws {
        let marker: String = marker(for: owner)
        do {
            try await changing {
                for widget in try await widgets() { try await blank(widget, ownedBy: owner) }
                try await performFileWork(on: marker, within: timeout) { _ in try Folder.remove(marker) }
            }
        } catch {
            // The store may open again before clean-up runs. Until then, the marker hides the owner's snapshots.
            try await performFileWork(on: marker, within: timeout) { _ in
                try AtomicFile.write([], to: marker, underLock: false)
                _ = try OpenFile.updating(changeSignal)
            }
            throw error
        }
    }

    func widgets() async throws -> [WidgetID] {
        try await store.list(service: SecretID.snapshotService, account: nil).map { try WidgetID($0.id.account) }
            .sorted()
    }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        observeSnapshot {
            let own: ChangeSignals? = try await (store as? any SignallingStore)?.changeSignals()
            return [try ChangeSignals.watching(changeSignal)] + (own.map { [$0] } ?? [])
        } read: {
            try await read(widget)
        }
    }

    /// A file that each writer holds open. Its closing wakes the watchers, even if the writer is killed.
    private var changeSignal: String { "\(folder)/changed" }

    /// A sign-out hides the owner's snapshots at once, however long it takes to blank them.
    private func hasEnded(_ owner: SnapshotOwner) async throws -> Bool {
        if try StoreError.translating({ try FileStatus.of(marker(for: owner)) }) != nil { return true }
        return try await owners?.state(of: owner) == .ended
    }

    private func marker(for owner: SnapshotOwner) -> String { "\(folder)/\(owner.generation).ended" }

    private func changing<Value>(_ body: () async throws -> Value) async throws -> Value {
        try await locks.withLock("snapshots", waiting: timeout, for: "another process to finish its snapshot") {
            let held: OpenFile = try StoreError.translating { try OpenFile.updating(changeSignal) }
            defer { withExtendedLifetime(held) {} }
            return try await body()
        }
    }

    private func stored(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> {
        try await store.read(.snapshot(widget)).map { try WidgetSnapshot(encoded: Data($0.value.revealBytes())) }
    }

    private func write(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws {
        try await store.write(
            Secret(bytes: snapshot.envelope.bytes), to: .snapshot(widget), details: details, expecting: nil)
    }

    private func blank(_ widget: WidgetID, ownedBy owner: SnapshotOwner?) async throws {
        do {
            guard let snapshot = try await stored(widget).get(), snapshot.owner == owner else { return }
            try await write(snapshot.blanked(), to: widget)
        } catch let error as StoreError where error.code == .damaged {
            // Its owner is unknown and nobody can read it, so it shows nothing of the account.
            return
        }
    }
}
