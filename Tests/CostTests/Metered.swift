import Foundation
import Keyberth
import KeyberthHarness
import KeyberthPreferences
import KeyberthSystem
import KeyberthTestSupport
import KeyberthTesting
import Synchronization
import Testing

@testable import KeyberthSealing

/// Stores on a real backend whose every call to the storage is noted.
struct Metered: Sendable {
    static let backends: [Backend] = [.vault, .postgres]

    let running: RunningBackend
    let clock = ManualClock()
    let storage: MeteredStorage
    let stores: Stores
    let manager: SessionManager

    init(_ backend: Backend, holdsSnapshots: Bool = true, protection: Protection? = nil) async throws {
        running = try await backend.start(protection: protection, holdsSnapshots: holdsSnapshots)
        let plain = try await running.open()
        // The first sign-in makes the store and records its backend.
        try await plain.sessions.save(session("first"), for: AccountID("first"))
        storage = MeteredStorage(try #require(plain.storage.store as? SealedStore).storage)
        let plugin = StorePlugin(name: backend.rawValue, isShared: backend == .postgres) { [storage] _ in storage }
        var configuration = try running.sandbox.configuration()
        configuration.now = { [clock] in clock.now }
        stores = try await Stores.open(configuration, plugins: [plugin, .preferences])
        var options = SessionManager.Options()
        options.worksInBackground = false
        manager = SessionManager(
            stores: stores, authority: TokenAuthority { _ in session("refreshed") }, options: options)
    }

    var queuedCommits: Int { (stores.storage.store as? SealedStore)?.commits.waitingCount ?? 0 }

    func cost(of body: () async throws -> Void) async throws -> MeteredStorage.Cost {
        storage.cost.withLock { $0 = MeteredStorage.Cost() }
        try await body()
        return storage.cost.withLock { $0 }
    }

    /// Signs the account in, and publishes a snapshot of its own under its name.
    func signIn(_ name: String, publishing: Bool = false) async throws {
        try await manager.signIn(session(name), as: AccountID(name))
        if publishing { try await publish(name, owner: stores.sessions.owner(for: AccountID(name))) }
    }

    func publish(_ widget: String, _ content: String = "content", owner: SnapshotOwner? = nil) async throws {
        try await stores.snapshots.publish(WidgetSnapshot(content: content, owner: owner), to: WidgetID(widget))
    }

    /// What is stored, whether or not a read would hide it.
    func storedState(_ widget: String) async throws -> WidgetSnapshot.State? {
        try await stores.storage.store.read(.snapshot(WidgetID(widget))).get().map {
            try WidgetSnapshot(encoded: .init($0.value.revealBytes())).state
        }
    }

    /// Leaves every row as a rekey by release 1.0.0 does.
    func dropFromIndex(where isChosen: (SealedRow) -> Bool = { _ in true }) async throws {
        try await changeRows { if isChosen($0) { $0.kind &= 0xFF } }
    }

    func damageIndex() async throws { try await changeRows { if $0.kind == 512 { $0.details[30] ^= 1 } } }

    func changeRows(_ change: (inout SealedRow) -> Void) async throws {
        let all = try await storage.base.rows(RowQuery(filter: .all, limit: 100_000, needsValues: true))
        let changes = all.rows.map { row in
            var changed = row
            change(&changed)
            return RowChange(changed)
        }
        #expect(try await storage.base.apply(changes, epoch: all.epoch ?? 0) == .applied)
    }

    func kinds() async throws -> Set<Int> {
        Set(try await storage.base.rows(RowQuery(filter: .all, limit: 100_000)).rows.map(\.kind))
    }
}

final class MeteredStorage: ForwardingStorage {
    struct Cost: Equatable {
        var durableCommits = 0
        var queries = 0
        var rows = 0
        var sessionValues = 0
        var locks = 0
    }

    let base: any SealedStorage
    let cost = Mutex(Cost())
    /// Runs once, just before the next commit.
    let beforeCommit = Mutex<(@Sendable () async throws -> Void)?>(nil)

    /// Runs once, just before the first query that goes on from an earlier page.
    let beforeLaterPage = Mutex<(@Sendable () async throws -> Void)?>(nil)

    private let gate = Mutex<(isOpen: (@Sendable () -> Bool)?, held: Int)>((nil, 0))

    init(_ base: any SealedStorage) { self.base = base }

    var heldCommits: Int { gate.withLock { $0.held } }

    func holdCommits(until isOpen: @escaping @Sendable () -> Bool) { gate.withLock { $0.isOpen = isOpen } }

    var locks: any NamedLocks {
        cost.withLock { $0.locks += 1 }
        return base.locks
    }

    func rows(_ query: RowQuery) async throws -> RowSet {
        if !query.after.isEmpty, query.limit ?? 0 <= 1000 { try await beforeLaterPage.withLock { $0.take() }?() }
        let set = try await base.rows(query)
        cost.withLock { cost in
            cost.queries += 1
            cost.rows += set.rows.count
            cost.sessionValues += set.rows.count { $0.kind == RowKind.journaled.rawValue && !$0.value.isEmpty }
        }
        return set
    }

    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        try await beforeCommit.withLock { $0.take() }?()
        if let isOpen = gate.withLock({ $0.isOpen }), !isOpen() {
            gate.withLock { $0.held += 1 }
            try await waitUntil("the gate to open") { isOpen() }
        }
        let outcome = try await base.apply(batch, epoch: epoch)
        if outcome == .applied, !batch.allSatisfy(\.mayBeLost) { cost.withLock { $0.durableCommits += 1 } }
        return outcome
    }
}

func session(_ tag: String) -> AuthSession {
    AuthSession(accessToken: Secret("access-\(tag)"), refreshToken: Secret("refresh-\(tag)"))
}

var ada: AccountID { get throws { try AccountID("ada") } }

func inParallel(_ count: Int, _ body: @escaping @Sendable (Int) async throws -> Void) async throws {
    _ = try await (0..<count).concurrentMap(width: 32, body)
}

func code(of body: () async throws -> Any?) async -> StoreError.Code? {
    await #expect(throws: StoreError.self) { _ = try await body() }?.code
}
