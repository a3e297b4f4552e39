/// Starts a session: name its generation in the journal, write its record, sign out the account that it replaces, and
/// make it current. The last step is the sign-in, and clean-up removes what a crash leaves of the others.
package struct SignIn {
    private let storage: SessionStorage

    package init(_ storage: SessionStorage) { self.storage = storage }

    /// `revoker` is for the session of the account that it replaces.
    func run(
        _ session: AuthSession, from issuer: Issuer?, as account: AccountID, replacing old: AccountID?,
        revoker: Revoker?
    ) async throws {
        let record: Secret = try storage.newRecord(of: session, from: issuer)
        let other: AccountID? = old == account ? nil : old
        let revokes: Bool = if let other { await revoker?.isWanted(for: other) == true } else { false }
        try await storage.probe.measure(.saveSession, protection: storage.details.protection) {
            try await storage.fence.writing {
                try await start(record, as: account, replacing: other, revoking: revokes)
            }
        }
        if let other, revokes { _ = await Cleanup(storage, revoker: revoker).finish(other) }
    }

    /// The sign-in itself, for a caller that has passed the fence.
    func start(_ record: Secret, as account: AccountID, replacing old: AccountID?, revoking: Bool) async throws {
        let generation: Generation = Generation()
        // Looking now saves a durable write. If the store cannot be listed, clean-up looks later.
        let stored: Set<Generation>? = try? await storage.storedGenerations(of: account)
        var isClean: Bool = false
        var changes: [SessionChange] = staging(record, of: account, generation, details: storage.details)
        if let old { changes += [SignOut(storage).mark(old, revoking: revoking), .blankEndedSnapshots(of: old)] }
        changes.append(
            .transition(account) { entry in
                try entry.commitSignIn(generation, at: storage.now())
                if let stored { entry.endUntracked(among: stored, revoking: false, at: storage.now()) }
            } then: {
                isClean = !$0.hasPendingWork
            })
        try await storage.journal.withLock(generation.workLock, waiting: storage.timeout, for: "the journal") {
            try await storage.apply(changes)
        }
        storage.events.send(SessionEvent(kind: .signedIn, account: account))
        if !isClean { _ = await Cleanup(storage).finish(account) }
        if let old { _ = await Cleanup(storage).finish(old) }
    }

    /// The steps that store a generation's first record. They need its work lock.
    package func staging(_ record: Secret, of account: AccountID, _ generation: Generation, details: SecretDetails)
        -> [SessionChange]
    {
        let undo: SessionChange = .transition(account, { $0.finish([.deletion], of: generation) })
        return [
            .transition(account, { $0.beginSignIn(generation, at: storage.now()) }),
            .write(record, to: .session(account, generation), details, undoing: [undo]),
            .recordBackend,
        ]
    }
}
