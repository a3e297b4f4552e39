import KeyberthSystem
import Synchronization

#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// Where sessions are kept, on top of any secret store. The journal decides who is signed in, and the store only holds
/// the records.
///
/// Whoever replaces a generation's record holds one of its locks, and clean-up holds both. So a record cannot appear
/// after clean-up has finished with its generation. A commit that ends and deletes a session at once takes no lock, so
/// in a store with batches each such write also expects the version of the record or of the entry.
package final class SessionStorage: Sendable {
    package let store: any SecretStore
    package let journal: any SessionJournal
    package let fence: MigrationFence
    package let details: SecretDetails
    package let timeout: Duration
    package let now: @Sendable () -> Date
    let snapshots: any WidgetSnapshotStore
    /// The snapshots, if they can be changed in one commit with the sessions.
    let ownSnapshots: SecretBackedSnapshots?
    let shortcut: (any SessionShortcut)?
    let batching: (any BatchingStore)?
    let indexed: (any IndexedStore)?
    let eventLog: (any EventLog)?
    /// The stores of the shared access groups.
    let groupStores: [any SecretStore]
    package let lifeCycle: LifeCycle = LifeCycle()
    let turns: Turns = Turns()
    /// A process that lives only for a moment does not sweep unasked.
    let nextSweep: Mutex<Deadline> = Mutex(Deadline(after: Sweeper.interval))
    let backendRecord: BackendRecord
    let probe: Probe
    let events: Broadcast<SessionEvent> = Broadcast()
    /// The configuration's own token server.
    let configuredIssuer: Issuer?
    /// Whether the configuration or a manager has a provider besides the default one.
    let hasNamedProviders: Atomic<Bool>
    /// The folder on whose disk the sessions are written. Nil if they are on a server or in memory.
    let localFolder: String?
    /// The snapshots, if the sessions are shared with other machines, whose sign-outs cannot reach them.
    let localSnapshots: (store: any WidgetSnapshotStore, owners: OwnerLookup)?

    init(
        _ configuration: StoreConfiguration, context: BackendContext, store: any SecretStore, details: SecretDetails,
        snapshots: OpenSnapshots, groupStores: [any SecretStore], probe: Probe
    ) {
        let isShared: Bool = store is any JournalingStore && store.capabilities.thisDeviceOnly == .unsupported
        self.store = store
        self.snapshots = snapshots.probed
        self.details = details
        self.probe = probe
        journal = context.journal(of: store)
        fence = MigrationFence(journal: journal, timeout: context.timeout)
        timeout = context.timeout
        now = configuration.now
        shortcut = store as? any SessionShortcut
        batching = store as? any BatchingStore
        indexed = store as? any IndexedStore
        eventLog = indexed?.eventLog ?? journal as? any EventLog
        self.groupStores = groupStores
        ownSnapshots =
            store is any IndexedStore && snapshots.separateStore == nil ? snapshots.base as? SecretBackedSnapshots : nil
        backendRecord = BackendRecord(context)
        configuredIssuer = configuration.oauth.map(Issuer.init)
        hasNamedProviders = Atomic(configuration.providers.keys.contains { $0 != Providers.defaultName })
        localFolder = isShared || store is any VolatileStore ? nil : context.dataFolder
        localSnapshots =
            isShared && !snapshots.isWithSessions
            ? (store as? any JournalingStore).map { (snapshots.base, OwnerLookup($0)) } : nil
    }

    package var inventory: Inventory { Inventory(of: store, journal: journal) }

    /// The details to store a session with.
    package func details(for session: AuthSession) -> SecretDetails { details(with: ExpiryHint(session)) }

    /// A keyring gets no hint: it would show it to everyone, and make a new item at each refresh.
    func details(with hint: ExpiryHint?) -> SecretDetails {
        var hinted: SecretDetails = details
        if indexed != nil { hint?.add(to: &hinted) }
        return hinted
    }

    /// The issuer of a session that came with no word of one.
    var presumedIssuer: Issuer? {
        var issuer: Issuer? = configuredIssuer
        issuer?.isPresumed = true
        return issuer
    }

    /// The account's current generation. A damaged entry throws rather than pass for a sign-out.
    func currentGeneration(of account: AccountID) async throws -> Generation? {
        let entry: JournalEntry? = try await journal.entry(for: account)
        guard entry?.isDamaged != true else { throw StoreError.damagedSession(account, "Its journal entry is damaged") }
        return entry?.current
    }

    /// The generations of which the store holds a record or a spool.
    package func storedGenerations(of account: AccountID) async throws -> Set<Generation> {
        Set(try await store.list(service: nil, account: account.description).compactMap(\.id.generation))
    }

    /// A record, or nil if it is missing or damaged.
    func intactRecord(_ id: SecretID) async throws -> IntactRecord? {
        do {
            return try await store.read(id).get().map {
                IntactRecord(id: id, stored: $0, content: try SessionRecord(decoding: $0.value))
            }
        } catch let error as StoreError where error.code == .damaged {
            return nil
        }
    }

    func newRecord(of session: AuthSession, from issuer: Issuer?) throws -> Secret {
        var record: SessionRecord = SessionRecord(session)
        record.notes = SessionNotes(issuer: issuer, savedAt: now()).encoded
        return try record.encoded()
    }

    /// Tells the diagnostics hook of work that is left, where no caller hears of it.
    func report(_ pending: [PendingWork]) {
        for code in Set(pending.map(\.obstacle.code)) { probe.note(StoreError(code, ""), of: .cleanUp) }
    }

    /// Notes are a help and no promise, so a store that will not take them stops nothing.
    func replaceNotes(of record: IntactRecord, with notes: SessionNotes) async {
        var content: SessionRecord = record.content
        content.notes = notes.encoded
        _ = try? await store.write(
            content.encoded(), to: record.id, details: record.stored.details, expecting: record.stored.version)
    }
}

extension StoreError {
    package static func signedOut(_ account: AccountID) -> StoreError {
        StoreError(.signedOut, "The account \(Text.quoted(account.description)) is signed out. Sign in again.")
    }

    static func damagedSession(_ account: AccountID, _ cause: String) -> StoreError {
        let name: String = Text.quoted(account.description)
        return StoreError(.damaged, "The session of \(name) cannot be read. \(cause): sign in again, or sign out.")
    }
}
