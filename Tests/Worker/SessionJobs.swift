#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthVault
import Synchronization

let sessionJobs: [String: Job] = ["sign-out-until": signOutUntil, "publish-late": publishLate]

func openConfigured() async throws -> Stores {
    try await Stores.open(loadConfiguration(), plugins: [.vault, .secretService, .postgres, .preferences])
}

/// Signs `ada` out, and is killed just before its change number `arguments[0]`. It prints each token that it revokes.
@Sendable private func signOutUntil(_ arguments: [String]) async throws {
    let real = try await openConfigured()
    let fuse = Fuse(length: Int(arguments[0]) ?? 0)
    var configuration = real.configuration
    configuration.sessions = BackendSettings(backend: "fused")
    configuration.snapshots = BackendSettings(backend: "fused-snapshots")
    // The real stores have their folders already. These need none.
    configuration.environment = ["HOME": "/proc/keyberth-memory"]
    let stores = try await Stores.open(
        configuration,
        plugins: [
            StorePlugin(name: "fused") { _ in FusedStore(real: real.storage, fuse: fuse) },
            StorePlugin(name: "fused-snapshots", refusingSecretsBecause: "") { _ in
                FusedSnapshots(base: real.snapshots, fuse: fuse)
            },
        ])
    let authority = TokenAuthority {
        $0
    } revoke: { session in
        fuse.burn()
        say(session.refreshToken?.revealText() ?? "")
    }
    var options = SessionManager.Options()
    options.worksInBackground = false
    try await SessionManager(stores: stores, authority: authority, options: options).signOut(AccountID("ada"))
}

/// Takes the owner of `ada`, waits for the file `arguments[0]`, and only then publishes.
@Sendable private func publishLate(_ arguments: [String]) async throws {
    let stores = try await openConfigured()
    let owner = try await stores.sessions.owner(for: AccountID("ada"))
    say("ready")
    while !FileManager.default.fileExists(atPath: arguments[0]) { try await Task.sleep(for: .milliseconds(5)) }
    do {
        try await stores.snapshots.publish(
            WidgetSnapshot(content: "ada's late walk", owner: owner), to: WidgetID("today"))
    } catch let error as StoreError {
        say("\(error.code)")
    }
}

private final class Fuse: Sendable {
    private let remaining: Atomic<Int>

    init(length: Int) { remaining = Atomic(length) }

    func burn() {
        if remaining.subtract(1, ordering: .sequentiallyConsistent).oldValue == 0 { kill(getpid(), SIGKILL) }
    }
}

private struct FusedStore: JournalingStore, SessionJournal {
    let real: SessionStorage
    let fuse: Fuse

    var capabilities: Capabilities { real.store.capabilities }
    var journal: any SessionJournal { self }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> { try await real.store.read(id) }
    func entry(for account: AccountID) async throws -> JournalEntry? { try await real.journal.entry(for: account) }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await real.store.list(service: service, account: account)
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        try await real.journal.entries(onlyWithPendingWork: onlyWithPendingWork)
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await real.journal.lock(name, waiting: timeout)
    }

    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        fuse.burn()
        return try await real.store.write(value, to: id, details: details, expecting: expected)
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        fuse.burn()
        try await real.store.remove(id, expecting: expected)
    }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        fuse.burn()
        return try await real.journal.replace(old, with: new, for: account)
    }
}

private struct FusedSnapshots: WidgetSnapshotStore {
    let base: any WidgetSnapshotStore
    let fuse: Fuse

    func blank(ownedBy owner: SnapshotOwner) async throws {
        fuse.burn()
        try await base.blank(ownedBy: owner)
    }

    func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await base.read(widget) }
    func remove(_ widget: WidgetID) async throws { try await base.remove(widget) }
    func widgets() async throws -> [WidgetID] { try await base.widgets() }

    func publish(_ snapshot: WidgetSnapshot, to widget: WidgetID) async throws -> WidgetSnapshot {
        try await base.publish(snapshot, to: widget)
    }

    func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        base.changes(of: widget)
    }
}
#endif
