import Foundation
import KeyberthSealing
import KeyberthSystem
import KeyberthTestSupport
import KeyberthTesting

@testable import Keyberth

/// A store that a history runs on.
struct Site: Sendable {
    enum Kind: CaseIterable {
        /// It takes changes one by one, as a keyring does.
        case stepwise
        case batching
        /// Each process runs the code of the vault or of PostgreSQL, down to the storage.
        case sealedLocal, sealedShared

        var isSealed: Bool { self == .sealedLocal || self == .sealedShared }
    }

    /// The history's own view, which takes no steps.
    let stores: Stores
    let configuration: StoreConfiguration
    /// The store as one process sees it.
    let plugin: @Sendable (SimulatedProcess) -> StorePlugin
    let setLockState: @Sendable (LockState) async throws -> Void
}

/// Where a history runs: on one store, or on two with a migration between them.
struct Ground: Sendable {
    let sites: [Site]
    /// A migration out of a sealed store works on its accounts side by side, and a history steps one call at a time.
    var hasOneAccount = false
    private var sandbox: Sandbox?

    var migrates: Bool { sites.count > 1 }

    init(on running: RunningBackend) async throws {
        let stores = try await running.open()
        let batching = stores.storage.store as? any BatchingStore
        let site = Site(
            stores: stores, configuration: try InMemoryBackend().configuration(),
            plugin: Self.stepped(stores, batching: batching, named: "memory", migrates: false)
        ) { state in
            switch state {
            case .unlocked: try await running.unlock()
            case .locked: try await stores.lock()
            default: try await running.lock()
            }
        }
        sites = [site]
    }

    /// The stores are in memory. Only keys, locks and the notes of a migration need a folder.
    init(_ kinds: [Site.Kind]) async throws {
        let migrates = kinds.count > 1
        let sandbox = migrates || kinds[0].isSealed ? try Sandbox() : nil
        let snapshots = InMemorySnapshotStore()
        let snapshotPlugin = StorePlugin(name: "memory-snapshots", refusingSecretsBecause: "") { _ in snapshots }
        var sites: [Site] = []
        for (kind, name) in zip(kinds, ["memory", "target"]) {
            var configuration = try InMemoryBackend().configuration()
            configuration.sessions = BackendSettings(backend: name)
            if let sandbox { configuration.environment = sandbox.environment }
            if let sandbox, kind.isSealed {
                sites.append(try await Self.sealed(kind, configuration, in: sandbox, with: snapshotPlugin))
            } else {
                sites.append(try await Self.plain(kind, configuration, migrates: migrates, with: snapshotPlugin))
            }
        }
        (self.sites, self.sandbox, hasOneAccount) = (sites, sandbox, migrates && kinds[0].isSealed)
    }

    private static func plain(
        _ kind: Site.Kind, _ configuration: StoreConfiguration, migrates: Bool, with snapshots: StorePlugin
    ) async throws -> Site {
        let (name, lock) = (configuration.sessions.backend, ManualLock())
        let store = InMemorySecretStore(lock: lock)
        let stores = try await Stores(
            unchecked: configuration, plugins: [StorePlugin(name: name) { _ in store }, snapshots])
        let batching = kind == .batching ? BatchesInMemory(stores.storage) : nil
        return Site(
            stores: stores, configuration: configuration,
            plugin: stepped(stores, batching: batching, named: name, migrates: migrates)
        ) { state in
            if state == .unlocked { lock.unlock() } else if state == .locked { lock.lock() } else { lock.lockAll() }
        }
    }

    private static func sealed(
        _ kind: Site.Kind, _ settings: StoreConfiguration, in sandbox: Sandbox, with snapshots: StorePlugin
    ) async throws -> Site {
        var configuration = settings
        let (name, isShared, memory) = (settings.sessions.backend, kind == .sealedShared, MemoryStorage())
        configuration.sessions.keyFile = try sandbox.write(String(repeating: "5a", count: 32), to: "key")
        let stores = try await Stores(
            unchecked: configuration, plugins: [StorePlugin(name: name, isShared: isShared) { _ in memory }, snapshots])
        try await stores.initialize()
        let lockPath = "\(sandbox.home.path)/\(name).locks"
        let store = stores.storage.store as! any LockableStore
        return Site(stores: stores, configuration: configuration) { process in
            StorePlugin(name: name, isShared: isShared) { _ -> any SealedStorage in
                if isShared { return SteppedSharedStorage(process: process, base: memory) }
                return SteppedLocalStorage(process: process, memory: memory, lockFile: LockFile(lockPath))
            }
        } setLockState: { state in
            switch state {
            case .unlocked: try await store.unlock(UnlockRequest())
            case .locked: try await store.lock()
            default: try await store.lockAll()
            }
        }
    }

    private static func stepped(_ stores: Stores, batching: (any BatchingStore)?, named name: String, migrates: Bool)
        -> @Sendable (SimulatedProcess) -> StorePlugin
    {
        { process in
            let store: any SecretStore =
                batching.map { SteppedBatchingStore(process: process, batching: $0, mayMigrate: migrates) }
                ?? SteppedStore(
                    process: process, base: stores.storage.store, baseJournal: stores.storage.journal,
                    mayMigrate: migrates)
            return StorePlugin(name: name) { _ in store }
        }
    }
}
