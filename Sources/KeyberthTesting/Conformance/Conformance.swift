public import Keyberth

/// The contracts of Keyberth's protocols, as checks that any test framework can call.
///
/// ```swift
/// let stores = try await Stores.open(configuration, plugins: [.mine, .preferences])
/// try await Conformance.check(stores)
/// ```
///
/// Each suite runs all of its checks, and throws one ``ConformanceFailure`` that lists those that failed. The checks
/// write under random names and may lock the store, so give them a throw-away one, unlocked.
public enum Conformance {
    /// Runs all four suites on the open stores, and checks their pages. Without `controls`, nothing is checked while locked.
    public static func check(_ stores: Stores, controls: LockControls? = nil) async throws {
        let storage: SessionStorage = stores.storage
        try await run(
            SecretStoreChecks(store: storage.store).all + ProtectionChecks(store: storage.store, controls: controls).all
                + JournalChecks(journal: storage.journal).all
                + SessionChecks(sessions: stores.sessions, controls: controls).all
                + SnapshotChecks(snapshots: stores.snapshots, sessions: stores.sessions).all
                + PageChecks(stores: stores).all)
    }

    /// Checks values, versions, listing and concurrency, and each protection class that the store's capabilities name.
    public static func check(secretStore store: any SecretStore, controls: LockControls? = nil) async throws {
        try await run(SecretStoreChecks(store: store).all + ProtectionChecks(store: store, controls: controls).all)
    }

    /// Checks saving, signing out and owners, and that a locked store never looks signed out.
    public static func check(sessionStore sessions: any SessionStore, controls: LockControls? = nil) async throws {
        try await run(SessionChecks(sessions: sessions, controls: controls).all)
    }

    /// Checks publishing, revisions, owners and the stream of changes.
    public static func check(snapshotStore snapshots: any WidgetSnapshotStore) async throws {
        let sessions: any SessionStore = try await InMemoryBackend().open().sessions
        try await run(SnapshotChecks(snapshots: snapshots, sessions: sessions).all)
    }

    /// Checks compare-and-swap, the search for pending work, and the locks.
    public static func check(journal: any SessionJournal) async throws {
        try await run(JournalChecks(journal: journal).all)
    }

    private static func run(_ checks: [Check]) async throws {
        var failures: [String: String] = [:]
        for check in checks {
            do {
                try await check.body()
            } catch {
                try Task.checkCancellation()
                failures[check.name] = error is Unmet ? "\(error)" : "It threw: \(error)"
            }
        }
        if !failures.isEmpty { throw ConformanceFailure(failures: failures) }
    }
}

/// The checks that a store did not pass.
public struct ConformanceFailure: Error, Hashable, Sendable, CustomStringConvertible {
    /// What went wrong, by the name of the check.
    public let failures: [String: String]

    /// One line for each check.
    public var description: String { failures.map { "\($0): \($1)" }.sorted().joined(separator: "\n") }
}
