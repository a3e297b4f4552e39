/// Ends a session: mark the journal, which is the sign-out, and then clean up as far as can be done now.
struct SignOut {
    private let storage: SessionStorage

    init(_ storage: SessionStorage) { self.storage = storage }

    /// Returns the clean-up that is left.
    func run(_ account: AccountID, revoker: Revoker?, waitsForCleanup: Bool = true) async throws -> [PendingWork] {
        try await storage.probe.measure(.signOut, protection: nil) {
            let revokes: Bool = await revoker?.isWanted(for: account) == true
            let known: AccountState? = try await storage.state(of: account)
            var hasWork: Bool = false
            let mark: SessionChange = mark(account, revoking: revokes, stored: known?.generations) { hasWork = true }
            _ = try await storage.fence.writing(after: known) {
                do {
                    return try await storage.apply([mark, .clearEnded(of: account)], from: known)
                } catch let error as StoreError where !error.isStall {
                    // A lock, a full disk or damage may be in the way of the clean-up alone.
                    return try await storage.apply([mark])
                }
            }
            if hasWork || known?.entry?.current != nil { await storage.backendRecord.noteContent(of: storage.store) }
            guard hasWork else { return [] }
            if waitsForCleanup { return await Cleanup(storage, revoker: revoker).finish(account) }
            storage.lifeCycle.start { [storage] in
                storage.report(await Cleanup(storage, revoker: revoker).finish(account))
            }
            return []
        }
    }

    /// The one step that signs an account out. It takes no lock, and works while the store is locked.
    /// Knowing that nothing is `stored` saves clean-up from looking.
    func mark(
        _ account: AccountID, revoking: Bool, stored: Set<Generation>? = nil, ifWorkIsLeft note: @escaping () -> Void
    ) -> SessionChange {
        var wasSignedIn: Bool = false
        return .transition(account) { entry in
            wasSignedIn = entry.current != nil
            entry.signOut(at: storage.now(), revoking: revoking)
            if stored == [] { entry.endUntracked(among: [], revoking: false, at: storage.now()) }
        } then: { entry in
            if wasSignedIn { storage.events.send(SessionEvent(kind: .signedOut, account: account)) }
            if entry.hasPendingWork { note() }
        }
    }
}
