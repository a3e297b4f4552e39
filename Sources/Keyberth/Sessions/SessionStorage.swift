package import FoundationEssentials

/// Sessions on top of any secret store. The journal decides who is signed in; the store only holds the records.
///
/// Whoever writes a generation's record holds one of its locks, and clean-up holds both. So a record cannot appear
/// after clean-up has finished with its generation.
package struct SessionLedger: SessionStore {
    /// An account's session and what it takes to replace it.
    package struct Live: Sendable {
        package let generation: Generation
        /// The spool's record if that is the newer one.
        package let record: SessionRecord
        package let stored: StoredSecret
        package var isSpooled: Bool { record.spent != nil }
    }

    package let store: any SecretStore
    package let journal: any SessionJournal
    package let snapshots: any WidgetSnapshotStore
    package let details: SecretDetails
    package let timeout: Duration
    package let now: @Sendable () -> Date
    let shortcut: (any SessionShortcut)?
    let backendRecord: BackendRecord
    let probe: Probe
    let events: Broadcast<SessionEvent> = Broadcast()
    /// The configuration's own token server.
    let configuredIssuer: Issuer?
    /// The folder on whose disk the sessions are written. Nil if they are on a server or in memory.
    let localFolder: String?
    /// The snapshots, if the sessions are shared with other machines, whose sign-outs cannot reach them.
    let localSnapshots: (store: any WidgetSnapshotStore, owners: OwnerLookup)?

    init(
        _ configuration: StoreConfiguration, context: BackendContext, store: any SecretStore, details: SecretDetails,
        snapshots: OpenSnapshots, probe: Probe
    ) {
        let isShared: Bool = store is any JournalingStore && store.capabilities.thisDeviceOnly == .unsupported
        self.store = store
        self.snapshots = snapshots.probed
        self.details = details
        self.probe = probe
        journal = context.journal(of: store)
        timeout = context.timeout
        now = configuration.now
        shortcut = store as? any SessionShortcut
        backendRecord = BackendRecord(context)
        configuredIssuer = configuration.oauth.map(Issuer.init)
        localFolder = isShared || store is any VolatileStore ? nil : context.dataFolder
        localSnapshots =
            isShared && !snapshots.isWithSessions
            ? (store as? any JournalingStore).map { (snapshots.base, OwnerLookup($0)) } : nil
    }

    /// The issuer of a session that came with no word of one.
    var presumedIssuer: Issuer? {
        var issuer: Issuer? = configuredIssuer
        issuer?.isPresumed = true
        return issuer
    }

    package var fence: MigrationFence { MigrationFence(journal: journal, timeout: timeout) }

    package func read(_ account: AccountID) async throws -> ReadOutcome<AuthSession> {
        if let (_, outcome) = try remembered(account) {
            return try outcome.map { try SessionRecord(decoding: $0.value).session }
        }
        return try await load(account).map(\.record.session)
    }

    package func save(_ session: AuthSession, for account: AccountID) async throws {
        let record: Secret = try newRecord(of: session, from: presumedIssuer)
        try await probe.measure(.saveSession, protection: details.protection) {
            try await fence.admit {
                guard let generation = try await journal.entry(for: account)?.current else {
                    return try await begin(account, with: record, replacing: nil, revoking: false)
                }
                try await overwrite(account, generation, with: session)
            }
        }
    }

    package func remove(_ account: AccountID) async throws {
        _ = try await signOut(account, revoker: nil)
    }

    package func accounts() async throws -> [AccountID] {
        let entries: [AccountID: JournalEntry] = try await journal.entries(onlyWithPendingWork: false)
        let listed: [AccountID] = entries.filter { $0.value.current != nil || $0.value.isDamaged }.map(\.key)
        let lost: Set<AccountID> = try await orphans(besides: entries)
        // Last, because a migration that switches meanwhile goes on to empty the journal.
        try await fence.checkReadable()
        return lost.union(listed).subtracting([.store]).sorted()
    }

    package func owner(for account: AccountID) async throws -> SnapshotOwner {
        // Only the long way tells an account that never signed in from one whose entry is lost.
        let known: Generation? = try await current(of: account)
        let found: Generation? = if let known { known } else { try await live(account)?.generation }
        try await fence.checkReadable()
        guard let generation = found else { throw StoreError.signedOut(account) }
        return SnapshotOwner(generation) {
            let latest: Generation? = try await current(of: account)
            try await fence.checkReadable()
            return latest == generation
        }
    }

    /// The account's current generation. A damaged entry throws rather than pass for a sign-out.
    func current(of account: AccountID) async throws -> Generation? {
        let entry: JournalEntry? = try await journal.entry(for: account)
        guard entry?.isDamaged != true else { throw StoreError.damagedSession(account, "Its journal entry is damaged") }
        return entry?.current
    }

    private func overwrite(_ account: AccountID, _ generation: Generation, with session: AuthSession) async throws {
        try await journal.withLock(generation.saveLock, waiting: timeout, for: "another save of this session") {
            // If the session ended meanwhile, this save counts as having come just before. It must not sign in again.
            guard let entry = try await journal.entry(for: account), entry.current == generation else { return }
            let id: SecretID = .session(account, generation)
            let record: Secret = try newRecord(of: session, from: try await issuer(in: id) ?? presumedIssuer)
            try await store.write(record, to: id, details: details, expecting: nil)
            if entry.isRefreshing { try await store.remove(.spool(account, generation), expecting: nil) }
        }
    }

    /// A save must be able to mend a damaged record, and to replace one of class B that it cannot read.
    private func issuer(in id: SecretID) async throws -> Issuer? {
        do {
            return try await intactRecord(id)?.content.readNotes().issuer
        } catch let error as StoreError where !error.isStall && error.code != .newerFormat {
            return nil
        }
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
