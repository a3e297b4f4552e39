import FoundationEssentials

/// Storing what a refresh returned. Every function here but the last needs the generation's work lock.
extension SessionLedger {
    /// Stores a refreshed session, unless a newer one has taken its place.
    /// Returns the session to use, or nil if the generation has ended.
    func commit(_ reply: RefreshReply, revoking: Bool) async throws -> AuthSession? {
        let account: AccountID = reply.account
        let generation: Generation = reply.before.generation
        var session: AuthSession = reply.record.session
        if try await current(of: account) == generation {
            do {
                session = try await replaceSpent(
                    with: reply.record, expected: reply.before.stored, of: account, generation)
                // An earlier try may have spooled it, though it reported a failure.
                if reply.isRetry, try await journal.entry(for: account)?.refresh == .running(reply.attempt) {
                    try await store.remove(.spool(account, generation), expecting: nil)
                }
            } catch let error as StoreError where error.code != .signedOut && takesLockedWrites {
                guard try await claimSpool(for: reply) else { throw error }
                try await spool(reply.record, of: account, generation)
                if try await current(of: account) == generation { return session }
            } catch let error as StoreError where error.code == .signedOut {
                // Clean-up has removed the record; the check below finds the generation ended.
            }
        }
        // As at a sign-in, the account's own new session must not be put at risk by revoking its old one unasked.
        let entry: JournalEntry = try await journal.update(account) { entry in
            if entry.current != generation {
                let revokes: Bool = revoking && entry.current == nil
                entry.addLeftover(generation, work: revokes ? [.revocation, .deletion] : [.deletion], at: now())
            } else if entry.refresh == .running(reply.attempt) || entry.refresh == .interrupted {
                entry.refresh = nil
            }
        }
        if entry.current == generation { return session }
        // Only clean-up reads an ended generation's spool.
        if entry.leftover(generation)?.work.contains(.revocation) == true {
            try await spool(reply.record, of: account, generation)
        }
        return nil
    }

    /// Makes readers look in the spool, which they do only while the journal names a refresh. Returns false if a
    /// later refresh has the spool, whose reply must not be overwritten.
    private func claimSpool(for reply: RefreshReply) async throws -> Bool {
        let entry: JournalEntry = try await journal.update(reply.account) { entry in
            if entry.current == reply.before.generation, !entry.isRefreshing { entry.refresh = .running(reply.attempt) }
        }
        return entry.current != reply.before.generation || entry.refresh == .running(reply.attempt)
    }

    /// Moves a spooled session into its record, or notes that the refresh that was running left no reply.
    func adoptSpool(_ live: Live, of account: AccountID) async throws {
        guard let entry = try await journal.entry(for: account), entry.isRefreshing else { return }
        if live.isSpooled {
            _ = try await replaceSpent(with: live.record, expected: live.stored, of: account, live.generation)
        }
        try await store.remove(.spool(account, live.generation), expecting: nil)
        try await journal.update(account) {
            if $0.current == live.generation, $0.refresh == entry.refresh {
                $0.refresh = live.isSpooled ? nil : .interrupted
            }
        }
    }

    private var takesLockedWrites: Bool { store.capabilities[.writableWhenLocked] != .unsupported }

    private func replaceSpent(
        with reply: SessionRecord, expected: StoredSecret, of account: AccountID, _ generation: Generation
    )
        async throws -> AuthSession
    {
        let id: SecretID = .session(account, generation)
        let record: Secret = try reply.settled.encoded()
        var version: SecretVersion = expected.version
        while true {
            do {
                try await store.write(record, to: id, details: details, expecting: version)
                return reply.session
            } catch let error as StoreError where error.code == .conflict {
                guard let stored = try await store.read(id).get() else {
                    guard try await current(of: account) == generation else { throw StoreError.signedOut(account) }
                    version = .absent
                    continue
                }
                // The newer record stays, unless it still holds the token that this refresh used up.
                let newer: AuthSession = try SessionRecord(decoding: stored.value).session
                guard newer.credential == reply.spent, reply.session.credential != reply.spent else { return newer }
                version = stored.version
            }
        }
    }

    private func spool(_ reply: SessionRecord, of account: AccountID, _ generation: Generation) async throws {
        var details: SecretDetails = details
        if takesLockedWrites { details.protection = .writableWhenLocked }
        // A save ends by removing the spool, which must not be that of a refresh of the very session it saved.
        try await journal.withLock(generation.saveLock, waiting: timeout, for: "a save of this session") {
            _ = try await store.write(
                reply.encoded(), to: .spool(account, generation), details: details, expecting: nil)
        }
    }

    /// Settles a refresh whose process has let go of the lock. One that is still running is left alone.
    func settleAbandonedRefresh(of account: AccountID, _ generation: Generation) async -> [PendingWork] {
        do {
            try await journal.lock(generation.workLock, waiting: .zero)?.releasing {
                guard let live = try await live(account), live.generation == generation else { return }
                try await adoptSpool(live, of: account)
            }
            return []
        } catch {
            return [PendingWork(.adoption, of: account, because: error)]
        }
    }
}
