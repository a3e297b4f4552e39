package import FoundationEssentials

extension SessionLedger {
    /// Starts a new generation. `revoker` is for the session of the account that it replaces.
    func signIn(
        _ session: AuthSession, from issuer: Issuer?, as account: AccountID, replacing old: AccountID?,
        revoker: Revoker?
    ) async throws {
        let record: Secret = try newRecord(of: session, from: issuer)
        let other: AccountID? = old == account ? nil : old
        let revokes: Bool = if let other { await revoker?.isWanted(for: other) == true } else { false }
        try await probe.measure(.saveSession, protection: details.protection) {
            try await fence.admit { try await begin(account, with: record, replacing: other, revoking: revokes) }
        }
        if let other, revokes { _ = await finishWork(for: other, revoker: revoker) }
    }

    /// Marks the journal, which is the sign-out, and then cleans up as far as it can.
    func signOut(_ account: AccountID, revoker: Revoker?) async throws -> [PendingWork] {
        try await probe.measure(.signOut, protection: nil) {
            let revokes: Bool = await revoker?.isWanted(for: account) == true
            try await fence.admit { try await markSignedOut(account, revoking: revokes) }
            return await finishWork(for: account, revoker: revoker)
        }
    }

    func newRecord(of session: AuthSession, from issuer: Issuer?) throws -> Secret {
        var record: SessionRecord = SessionRecord(session)
        record.notes = SessionNotes(issuer: issuer, savedAt: now()).encoded
        return try record.encoded()
    }

    func begin(_ account: AccountID, with record: Secret, replacing old: AccountID?, revoking: Bool) async throws {
        let generation: Generation = Generation()
        let entry: JournalEntry = try await journal.withLock(generation.workLock, waiting: timeout, for: "the journal")
        {
            try await stage(record, for: account, generation, details: details)
            if let old {
                try await markSignedOut(old, revoking: revoking)
                for leftover in try await journal.entry(for: old)?.leftovers ?? []
                where leftover.work.contains(.snapshots) {
                    do {
                        try await snapshots.blank(ownedBy: SnapshotOwner(leftover.generation))
                    } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
                        // They are hidden already, and clean-up will blank them. Giving up would sign both accounts out.
                        continue
                    }
                }
            }
            // Looking now saves a durable write. If the store cannot be listed, clean-up looks later.
            let stored: Set<Generation>? = try? await generations(of: account)
            return try await journal.update(account) { entry in
                try entry.commitSignIn(generation, at: now())
                if let stored { entry.adoptStrays(stored, revoking: false, at: now()) }
            }
        }
        events.send(SessionEvent(kind: .signedIn, account: account))
        if entry.hasPendingWork { _ = await finishWork(for: account, revoker: nil) }
        if let old { _ = await finishWork(for: old, revoker: nil) }
    }

    /// Writes a generation's first record, under its work lock. The journal hears of it first, so that a crash
    /// leaves nothing that clean-up cannot find.
    package func stage(_ record: Secret, for account: AccountID, _ generation: Generation, details: SecretDetails)
        async throws
    {
        try await journal.update(account) { entry in
            // A damaged entry, now started afresh, must not come to read as signed out if this sign-in fails.
            if entry.hasStrays, entry.current == nil, entry.signedOutAt == nil { entry.hasStrays = false }
            entry.leftovers.append(
                .init(generation: generation, since: now().wholeSeconds, work: [.deletion], isSigningIn: true))
        }
        do {
            try await store.write(record, to: .session(account, generation), details: details, expecting: nil)
        } catch let error as StoreError where [.locked, .beforeFirstUnlock, .unsupported].contains(error.code) {
            try await journal.update(account) { $0.finish([.deletion], of: generation) }
            throw error
        }
        // Only now, so that a backend that never worked does not stand in the way of choosing another.
        if !(store is any VolatileStore) { try await backendRecord.noteUse() }
    }

    private func markSignedOut(_ account: AccountID, revoking: Bool) async throws {
        var wasSignedIn: Bool = false
        try await journal.update(account) { entry in
            wasSignedIn = entry.current != nil
            entry.signOut(at: now(), revoking: revoking)
        }
        if wasSignedIn { events.send(SessionEvent(kind: .signedOut, account: account)) }
    }
}

extension JournalEntry {
    /// Makes a staged generation the current one.
    package mutating func commitSignIn(_ generation: Generation, at now: Date) throws {
        guard leftover(generation)?.isSigningIn == true else {
            throw StoreError(.conflict, "The sign-in lost its lock and was cleaned up. Sign in again.")
        }
        finish([.deletion], of: generation)
        // With no earlier mark, the store may hold a session whose entry was lost.
        if current == nil, signedOutAt == nil { hasStrays = true }
        // Revoking the same account's old token can end the whole grant, the new token included.
        endCurrent(at: now, revoking: false)
        current = generation
        signedOutAt = nil
    }
}
