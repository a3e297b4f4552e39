import KeyberthSystem

/// Reads sessions, and tells a sign-out from damage.
package struct SessionReader: Sendable {
    private let storage: SessionStorage
    /// Whether finding a session leaves even the record of the backend unwritten.
    private let isReadOnly: Bool

    package init(_ storage: SessionStorage, isReadOnly: Bool = false) {
        (self.storage, self.isReadOnly) = (storage, isReadOnly)
    }

    /// Reads the account's session for the app, and reports that to the diagnostics hook.
    func read(_ account: AccountID) async throws -> ReadOutcome<ActiveSession> {
        try await storage.probe.read(.readSession, protection: \.stored.details.protection) {
            do {
                return try await session(of: account).map(ReadOutcome.value) ?? .missing
            } catch {
                return try ReadOutcome(catching: error)
            }
        }
    }

    /// The account's session, or nil if it is signed out. Throws if the store is unavailable.
    package func session(of account: AccountID) async throws -> ActiveSession? {
        var found: ActiveSession? = try await settledSession(of: account)
        if found == nil { found = try await storage.fence.reading { try await consistentSession(of: account) }.get() }
        if found != nil, !isReadOnly { await storage.backendRecord.noteContent(of: storage.store) }
        return found
    }

    /// The accounts that are signed in or damaged, in order.
    func accounts() async throws -> [AccountID] {
        let all: [AccountID] = try await Page.all { try await accounts(after: $0, limit: nil) }.sorted()
        return all.indices.filter { $0 == 0 || all[$0] != all[$0 - 1] }.map { all[$0] }
    }

    func accounts(after cursor: PageCursor?, limit: Int?) async throws -> Page<AccountID> {
        try await storage.fence.reading {
            let page: Page<AccountListing> = try await storage.inventory.accounts(
                after: cursor, limit: limit, needsRecords: false)
            var found: [AccountID] = []
            for listing in page.elements where try await isSignedInOrDamaged(listing) { found.append(listing.account) }
            return Page(elements: found, next: page.next)
        }
    }

    func owner(for account: AccountID) async throws -> SnapshotOwner {
        let current: @Sendable () async throws -> Generation? = { [storage] in
            try await storage.fence.reading { try await storage.currentGeneration(of: account) }
        }
        // An account with no entry may have lost it. Reading the session reports that as damage.
        let known: Generation? = try await current()
        let found: Generation? = if let known { known } else { try await session(of: account)?.generation }
        guard let generation = found else { throw await absence(of: account) }
        return SnapshotOwner(generation, of: account) { try await current() == generation }
    }

    /// The error for an account that has no session. Its message tells a sign-out from a name that may be mistyped.
    func absence(of account: AccountID) async -> StoreError {
        do {
            guard try await storage.journal.entry(for: account)?.signedOutAt == nil else { return .signedOut(account) }
        } catch {
            return .signedOut(account)
        }
        let name: String = Text.quoted(account.description)
        return StoreError(
            .signedOut, "The account \(name) is unknown: no sign-in is on record. Check the name, or sign in.")
    }

    /// The session by the store's shortcut, in the usual case: no refresh is running, and there is no fence.
    private func settledSession(of account: AccountID) async throws -> ActiveSession? {
        if storage.fence.postponedCheck.isPending { return nil }
        var generation: Generation?
        let outcome: ReadOutcome<StoredSecret>? = try await storage.shortcut?.read(afterEntriesOf: account, and: .store)
        {
            entry, fence in
            generation = fence == nil && entry?.isSettled == true ? entry?.current : nil
            return generation.map { .session(account, $0) }
        }
        guard let generation, let stored = try outcome?.get() else { return nil }
        return ActiveSession(generation: generation, record: try SessionRecord(decoding: stored.value), stored: stored)
    }

    /// Reads the entry, the records and the entry again, until the two readings agree. Damage is returned and not
    /// thrown, because a store that a migration is emptying looks damaged, and the fence has the better answer.
    private func consistentSession(of account: AccountID) async throws -> Result<ActiveSession?, StoreError> {
        let deadline: Deadline = Deadline(after: storage.timeout)
        var entry: JournalEntry? = try await storage.journal.entry(for: account)
        while true {
            let result: Result<ActiveSession?, StoreError>
            do {
                result = .success(try await session(of: account, accordingTo: entry ?? .empty))
            } catch let error as StoreError where error.code == .damaged {
                result = .failure(error)
            }
            // A sign-in or sign-out between the two reads would look like damage, or return an ended session.
            let after: JournalEntry? = try await storage.journal.entry(for: account)
            if after == entry || (entry?.current != nil && after?.current == entry?.current) { return result }
            if deadline.hasPassed { throw StoreError.translate(deadline.missed(waitingFor: "the session to settle")) }
            entry = after
        }
    }

    private func session(of account: AccountID, accordingTo entry: JournalEntry) async throws -> ActiveSession? {
        if entry.isDamaged { throw StoreError.damagedSession(account, "Its journal entry is damaged") }
        guard let generation = entry.current else {
            if entry.signedOutAt == nil, try await !storage.storedGenerations(of: account).allSatisfy(entry.knows) {
                throw StoreError.damagedSession(account, "The store holds it, but the journal has no entry for it")
            }
            return nil
        }
        // The spool is read first: adoption writes the record and then removes the spool.
        let spooled: SessionRecord? =
            entry.isRefreshing ? try await storage.intactRecord(.spool(account, generation))?.content : nil
        guard let stored = try await storage.store.read(.session(account, generation)).get() else {
            throw StoreError.damagedSession(account, "It is signed in, but its record is gone from the store")
        }
        let record: SessionRecord = try SessionRecord(decoding: stored.value)
        let newer: SessionRecord? = spooled?.spent == record.session.credential ? spooled : nil
        return ActiveSession(generation: generation, record: newer ?? record, stored: stored)
    }

    private func isSignedInOrDamaged(_ listing: AccountListing) async throws -> Bool {
        if let entry = listing.entry, entry.current != nil || entry.isDamaged { return true }
        if listing.entry?.signedOutAt != nil { return false }
        // The store may hold a record whose entry is lost.
        do { return try await session(of: listing.account) != nil } catch {
            try Task.checkCancellation()
            return (error as? StoreError)?.code == .damaged
        }
    }
}
