import KeyberthSystem

extension SessionLedger {
    /// Reads the account's session, and reports it to the diagnostics hook.
    func load(_ account: AccountID) async throws -> ReadOutcome<Live> {
        if let (generation, outcome) = try remembered(account) {
            return try outcome.map { try Live($0, of: generation) }
        }
        return try await probe.read(.readSession, protection: \.stored.details.protection) {
            do {
                if let (generation, outcome) = try await shortcut?.settledSession(of: account), outcome != .missing {
                    return try outcome.map { try Live($0, of: generation) }
                }
                return try await live(account).map(ReadOutcome.value) ?? .missing
            } catch {
                return try ReadOutcome(catching: error)
            }
        }
    }

    /// The account's record if the store has it in memory, and no diagnostics hook is waiting to time the read.
    func remembered(_ account: AccountID) throws -> (Generation, ReadOutcome<StoredSecret>)? {
        probe.hook == nil ? try shortcut?.rememberedSession(of: account) : nil
    }

    /// The account's session, or nil if it is signed out. Throws if the store is unavailable.
    package func live(_ account: AccountID) async throws -> Live? {
        let deadline: Deadline = Deadline(after: timeout)
        var entry: JournalEntry? = try await journal.entry(for: account)
        while true {
            let result: Result<Live?, any Error>
            do {
                result = .success(try await live(account, accordingTo: entry ?? .empty))
            } catch let error as StoreError where error.code == .damaged {
                result = .failure(error)
            }
            // A sign-in or sign-out between the two reads would look like damage, or return an ended session.
            let after: JournalEntry? = try await journal.entry(for: account)
            if after == entry || (entry?.current != nil && after?.current == entry?.current) {
                try await fence.checkReadable()
                return try result.get()
            }
            if deadline.hasPassed { throw StoreError.translate(deadline.missed(waitingFor: "the session to settle")) }
            entry = after
        }
    }

    private func live(_ account: AccountID, accordingTo entry: JournalEntry) async throws -> Live? {
        if entry.isDamaged { throw StoreError.damagedSession(account, "Its journal entry is damaged") }
        guard let generation = entry.current else {
            if entry.signedOutAt == nil, try await generations(of: account).contains(where: { !entry.knows($0) }) {
                throw StoreError.damagedSession(account, "The store holds it, but the journal has no entry for it")
            }
            return nil
        }
        // The spool is read first: adoption writes the record and then removes the spool.
        let spooled: SessionRecord? =
            entry.isRefreshing ? try await intactRecord(.spool(account, generation))?.content : nil
        guard let stored = try await store.read(.session(account, generation)).get() else {
            throw StoreError.damagedSession(account, "It is signed in, but its record is gone from the store")
        }
        let record: SessionRecord = try SessionRecord(decoding: stored.value)
        guard let spooled, spooled.spent == record.session.credential else {
            return Live(generation: generation, record: record, stored: stored)
        }
        return Live(generation: generation, record: spooled, stored: stored)
    }

    /// The accounts whose record is in the store while their journal entry is lost or unreadable.
    func orphans(besides entries: [AccountID: JournalEntry]) async throws -> Set<AccountID> {
        // A store that cannot be listed now must not keep the journal's accounts from being listed.
        let records: [SecretListing] = (try? await store.list(service: nil, account: nil)) ?? []
        var found: Set<AccountID> = []
        for record in records where record.id.generation != nil {
            guard let account = try? AccountID(record.id.account) else { continue }
            if let entry = entries[account], entry.current != nil || entry.signedOutAt != nil { continue }
            do { _ = try await live(account) } catch {
                if (error as? StoreError)?.code == .damaged { found.insert(account) }
            }
        }
        try Task.checkCancellation()
        return found
    }

    /// The generations of which the store holds a record or a spool.
    func generations(of account: AccountID) async throws -> Set<Generation> {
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
}

extension SessionLedger.Live {
    /// The session's own record. The spool must have been adopted.
    func intact(for account: AccountID) -> IntactRecord {
        IntactRecord(id: .session(account, generation), stored: stored, content: record)
    }

    fileprivate init(_ stored: StoredSecret, of generation: Generation) throws {
        self.init(generation: generation, record: try SessionRecord(decoding: stored.value), stored: stored)
    }
}
