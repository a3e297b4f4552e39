import KeyberthSystem

#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// What can be said of a session without showing a secret.
package struct SessionSummary: Sendable {
    /// Nil if the session belongs to none.
    package let provider: String?
    package let expiresAt: Date?
    package let awaitsToken: Bool
}

extension SessionManager {
    /// Nil if the account is signed out.
    package func summary(of account: AccountID) async throws -> SessionSummary? {
        // It is asked of every account in turn, which should not fill a cache.
        let active: ActiveSession? = try await Sweep.$isRunning.withValue(true) {
            try await reader.session(of: account)
        }
        guard let record = active?.record else { return nil }
        let (session, issuer): (AuthSession, Issuer?) = (record.session, try record.readNotes().issuer)
        let serving: String? = try? providers.provider(of: issuer, for: account, configured: storage.configuredIssuer)
            .name
        let name: String? = serving ?? issuer.map { $0.provider ?? Providers.defaultName }
        return SessionSummary(
            provider: issuer == nil && session.grant == .personal ? nil : name,
            expiresAt: session.awaitsToken ? nil : session.expiresAt, awaitsToken: session.awaitsToken)
    }

    /// Throws unless a session could be stored now. It writes and removes a record to find out.
    package func checkCanSignIn(as account: AccountID) async throws {
        try checkMayChange()
        let generation: Generation = Generation()
        let id: SecretID = SecretID(reserved: "trial", account: generation.description)
        var details: SecretDetails = storage.details
        // If the process ends in between, the record is swept.
        details.expiresAt = storage.now() + 600
        try await storage.fence.writing {
            // The journal may be on another disk. This is the first step of a sign-in, and its undoing.
            let begin: SessionChange = .transition(
                account, { [storage] in $0.beginSignIn(generation, at: storage.now()) })
            try await storage.apply(
                [begin, .finish([.deletion], of: generation, account)], stepwiseUnder: generation.workLock)
            try await storage.store.write(Secret("trial"), to: id, details: details, expecting: nil)
            try await storage.store.remove(id, expecting: nil)
        }
    }

    /// Gives the account a service's session with no token yet, unless it has one from this provider already.
    package func startServiceSession(as account: AccountID, at provider: Providers.Provider) async throws {
        try checkMayChange()
        func hasStarted() async throws -> Bool {
            let record: SessionRecord?
            do { record = try await reader.session(of: account)?.record } catch let error as StoreError
                where error.code == .damaged
            {
                return false
            }
            guard let record, record.session.grant == .service else { return false }
            let serving: Providers.Provider? = try? providers.provider(
                of: record.readNotes().issuer, for: account, configured: storage.configuredIssuer)
            return serving?.name == provider.name
        }

        if try await hasStarted() { return }
        try await storage.journal.withLock("service", waiting: storage.timeout, for: "another service's sign-in") {
            if try await !hasStarted() { try await signIn(.service, as: account, provider: provider.name) }
        }
    }
}
