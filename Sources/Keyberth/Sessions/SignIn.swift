/// Starts a session: name its generation in the journal, write its record, sign out the account that it replaces, and
/// make it current. That step is the sign-in, and clean-up removes what a crash leaves of the others.
package struct SignIn {
    private let storage: SessionStorage

    package init(_ storage: SessionStorage) { self.storage = storage }

    /// `revoker` is for the session of the account that it replaces. Unless `isIssuerNamed`, a rename keeps its issuer,
    /// and does not mind that none could be chosen.
    func run(
        _ session: AuthSession, from issuer: Result<Issuer?, any Error>, isIssuerNamed: Bool, as account: AccountID,
        replacing old: AccountID?, revoker: Revoker?
    ) async throws {
        let other: AccountID? = old == account ? nil : old
        var revokes: Bool = false
        try await storage.probe.measure(.saveSession, protection: storage.details.protection) {
            if let old, let renamed = try await Rename(of: old, in: storage).session(keptBy: session) {
                return try await Rename(of: old, in: storage).holding(renamed, as: session) { latest, recorded in
                    let origin: Issuer? = isIssuerNamed ? try issuer.get() : recorded
                    try await start(
                        storage.newRecord(of: latest, from: origin), storage.details(for: latest), as: account,
                        from: storage.state(of: account), replacing: other, isRename: true)
                }
            }
            let record: Secret = try storage.newRecord(of: session, from: issuer.get())
            if let other { revokes = await revoker?.isWanted(for: other) == true }
            let known: AccountState? = try await storage.state(of: account)
            try await storage.fence.writing(after: known) {
                try await start(
                    record, storage.details(for: session), as: account, from: known, replacing: other, revoking: revokes
                )
            }
        }
        if let other, revokes { _ = await Cleanup(storage, revoker: revoker).finish(other) }
    }

    /// The sign-in itself, for a caller that has passed the fence.
    func start(
        _ record: Secret, _ details: SecretDetails, as account: AccountID, from known: AccountState?,
        replacing old: AccountID? = nil, revoking: Bool = false, isRename: Bool = false
    ) async throws {
        let generation: Generation = Generation()
        // Looking now saves a durable write. If the store cannot be listed, clean-up looks later.
        let stored: Set<Generation>? =
            if let known { known.generations } else { try? await storage.storedGenerations(of: account) }
        var unfinished: [AccountID] = []
        var changes: [SessionChange] = staging(record, of: account, generation, details: details)
        if let old {
            let mark: SessionChange = SignOut(storage).mark(old, revoking: revoking) { unfinished.append(old) }
            // A rename's snapshots are the same user's, so they can be left to clean-up if their store is away.
            changes += [mark] + (isRename ? [] : [.blankEndedSnapshots(of: old)]) + [.clearEnded(of: old)]
        }
        let commit: SessionChange = .transition(account) { entry in
            try entry.commitSignIn(generation, at: storage.now())
            if let stored { entry.endUntracked(among: stored, revoking: false, at: storage.now()) }
        } then: {
            if $0.hasPendingWork { unfinished.insert(account, at: 0) }
        }
        try await storage.apply(
            changes + [commit, .clearEnded(of: account)], from: known, stepwiseUnder: generation.workLock)
        storage.events.send(SessionEvent(kind: .signedIn, account: account))
        for account in unfinished { _ = await Cleanup(storage).finish(account) }
    }

    /// The steps that store a generation's first record. One by one, they need its work lock.
    package func staging(_ record: Secret, of account: AccountID, _ generation: Generation, details: SecretDetails)
        -> [SessionChange]
    {
        [
            .transition(account, { $0.beginSignIn(generation, at: storage.now()) }),
            .write(
                record, to: .session(account, generation), details,
                undoing: [.finish([.deletion], of: generation, account)]),
            .recordBackend,
        ]
    }
}
