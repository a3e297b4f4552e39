#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthVault
import Synchronization

let fleetJobs: [String: Job] = [
    // NAME: takes the lock, says so, and keeps it until it is killed.
    "hold-database-lock": { arguments in
        let stores = try await Stores.open(
            StoreConfiguration.load(app: "com.example.walks"), plugins: [.postgres, .preferences])
        let held = try await stores.storage.journal.lock(arguments[0], waiting: .seconds(60))
        say(held == nil ? "refused" : "held")
        try await Task.sleep(for: .seconds(600))
        await held?.release()
    },
    // SOURCE TARGET N: migrates, and dies at the Nth moment just before or after a change to either store.
    "migrate-and-die": { arguments in
        let configurations = try arguments.prefix(2).map { try StoreConfiguration.load(file: $0) }
        let fuse = Fuse(Int(arguments[2]) ?? 0)
        var plugins: [StorePlugin] = [.preferences]
        for configuration in configurations {
            let real = try await Stores(
                unchecked: configuration, plugins: [.preferences, .vault, .secretService, .postgres])
            let journal = DoomedJournal(base: real.storage.journal, fuse: fuse)
            plugins.append(
                StorePlugin(name: configuration.sessions.backend) { context in
                    let isOwn = context.group == configuration.app
                    let base = isOwn ? real.storage.store : try real.secrets(in: context.group).store
                    return DoomedStore(base: base, journal: journal, fuse: fuse)
                })
        }
        try await Stores.migrate(
            from: configurations[0], to: configurations[1], plugins: plugins,
            options: MigrationOptions(includesDeviceOnly: true))
    },
]

private final class Fuse: Sendable {
    private let left: Atomic<Int>

    init(_ length: Int) { left = Atomic(length) }

    func burn<Value>(around change: () async throws -> Value) async throws -> Value {
        burn()
        defer { burn() }
        return try await change()
    }

    private func burn() {
        if left.subtract(1, ordering: .relaxed).newValue == 0 { raise(SIGKILL) }
    }
}

private struct DoomedStore: JournalingStore {
    let base: any SecretStore
    let journal: any SessionJournal
    let fuse: Fuse

    var capabilities: Capabilities { base.capabilities }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> { try await base.read(id) }

    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        try await fuse.burn { try await base.write(value, to: id, details: details, expecting: expected) }
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await fuse.burn { try await base.remove(id, expecting: expected) }
    }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await base.list(service: service, account: account)
    }
}

private struct DoomedJournal: SessionJournal {
    let base: any SessionJournal
    let fuse: Fuse

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await base.lock(name, waiting: timeout)
    }

    func entry(for account: AccountID) async throws -> JournalEntry? { try await base.entry(for: account) }

    func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        try await fuse.burn { try await base.replace(old, with: new, for: account) }
    }

    func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        try await base.entries(onlyWithPendingWork: onlyWithPendingWork)
    }
}
#endif
