/// Ends a session: mark the journal, which is the sign-out, and then clean up as far as can be done now.
struct SignOut {
    private let storage: SessionStorage

    init(_ storage: SessionStorage) { self.storage = storage }

    /// Returns the clean-up that is left.
    func run(_ account: AccountID, revoker: Revoker?) async throws -> [PendingWork] {
        try await storage.probe.measure(.signOut, protection: nil) {
            let revokes: Bool = await revoker?.isWanted(for: account) == true
            try await storage.fence.writing { try await storage.apply([mark(account, revoking: revokes)]) }
            return await Cleanup(storage, revoker: revoker).finish(account)
        }
    }

    /// The one step that signs an account out. It takes no lock, and works while the store is locked.
    func mark(_ account: AccountID, revoking: Bool) -> SessionChange {
        var wasSignedIn: Bool = false
        return .transition(account) { entry in
            wasSignedIn = entry.current != nil
            entry.signOut(at: storage.now(), revoking: revoking)
        } then: { _ in
            if wasSignedIn { storage.events.send(SessionEvent(kind: .signedOut, account: account)) }
        }
    }
}
