/// The old account's side of a sign-in with the very tokens that it replaces. They are neither revoked nor spent twice.
struct Rename {
    private let old: AccountID
    private let storage: SessionStorage

    init(of old: AccountID, in storage: SessionStorage) {
        self.old = old
        self.storage = storage
    }

    /// The old account's session, if `new` has its tokens.
    func session(keptBy new: AuthSession) async throws -> ActiveSession? {
        do {
            let active: ActiveSession? = try await SessionReader(storage).session(of: old)
            return active?.record.session.credential == new.credential ? active : nil
        } catch let error as StoreError
            where [.locked, .beforeFirstUnlock, .damaged, .newerFormat].contains(error.code)
        {
            // Trying again would not help, and must not keep the user from switching accounts.
            return nil
        }
    }

    /// Runs `signIn` while no refresh of `seen` does, and no migration. It gets `new`, with the tokens of a refresh that
    /// has come between, and the recorded issuer.
    func holding(_ seen: ActiveSession, as new: AuthSession, signIn: (AuthSession, Issuer?) async throws -> Void)
        async throws
    {
        var isDone: Bool = false
        while !isDone {
            try await storage.fence.waitUntilWritable()
            isDone = try await storage.journal.withLock(
                seen.generation.workLock, waiting: storage.timeout, for: "a refresh of the session to rename"
            ) {
                // A migration takes this lock too, so one that begins later sees the whole rename.
                guard try await storage.fence.state() == nil else { return false }
                try await handOver(seen, as: new, to: signIn)
                return true
            }
        }
        // The old records could not go while the lock was held.
        _ = await Cleanup(storage).finish(old)
    }

    private func handOver(
        _ seen: ActiveSession, as new: AuthSession, to signIn: (AuthSession, Issuer?) async throws -> Void
    ) async throws {
        guard let now = try await SessionReader(storage).session(of: old), now.generation == seen.generation else {
            throw StoreError(.conflict, "The session to rename has just ended or been replaced. Nothing was changed.")
        }
        try await signIn(
            now.record.session == seen.record.session ? new : new.updated(by: now.record.session),
            now.record.readNotes().issuer)
    }
}
