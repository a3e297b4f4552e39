import Foundation
import Keyberth
import KeyberthTesting

/// The calls of the public API that a history makes.
extension History {
    private static let configuration = Result { try InMemoryBackend().configuration() }

    func perform(_ operation: Operation, in process: SimulatedProcess) async {
        do {
            let (stores, manager) = if let opened = process.opened { opened } else { try await open(process) }
            let pending = try await call(operation, stores, manager)
            if !process.isDead { try operation.acknowledge(snapshotsAreGone: pending?.isEmpty == true) }
        } catch let violation as Violation {
            if !process.isDead { operation.violation = violation }
        } catch let error as StoreError {
            let excusable: [StoreError.Code] = [.unreachable, .timedOut, .locked, .beforeFirstUnlock]
            if !excusable.contains(error.code), !(error.code == .signedOut && operation.kind == .publish) {
                operation.violation = Violation(description: "It threw \(error.code): \(error)")
            }
        } catch {
            if !process.isDead { operation.violation = Violation(description: "It threw \(error).") }
        }
        if let grant = operation.grant { operation.account.offered.insert(grant) }
    }

    /// With all work finished, the store holds the current sessions and nothing else.
    func checkRemains() async throws {
        let stores = ground.stores
        for account in accounts {
            let records = try await stores.storage.store.list(service: nil, account: account.id.description)
                .filter { $0.id.generation != nil }
            try require(records.count == (account.lastSeen == nil ? 0 : 1), "\(account.id) left \(records.map(\.id)).")
            let entry = try await stores.storage.journal.entry(for: account.id)
            try require(entry?.hasPendingWork != true, "\(account.id) still has pending work.")
            if let owner = try await stores.snapshots.read(account.widget).get()?.owner {
                try require(owner.generation == entry?.current, "A snapshot of \(account.id) outlived its session.")
            }
            try require(!server.revoked.contains(account.lastSeen?.grant ?? -1), "A live grant was revoked.")
        }
        try require(mustBeRevoked.isSubset(of: server.revoked), "A grant was signed out but never revoked.")
    }

    /// Returns the work that is left, if the call tells.
    private func call(_ operation: Operation, _ stores: Stores, _ manager: SessionManager) async throws
        -> [PendingWork]?
    {
        let account = operation.account
        let first = Token(grant: operation.grant ?? 0, serial: 0).secret
        let session = AuthSession(accessToken: first, refreshToken: first, expiresAt: clock.now + [0, 3600][roll(2)])
        switch operation.kind {
        case .signIn: try await manager.signIn(session, as: account.id)
        case .save: try await stores.sessions.save(session, for: account.id)
        case .switchAccount:
            try await manager.signIn(session, as: account.id, replacing: operation.leaving?.id)
            return []
        case .signOut: return try await manager.signOut(account.id)
        case .remove: try await stores.sessions.remove(account.id)
        case .read:
            try operation.checkAnswer(try await stores.sessions.read(account.id).get().map { Token($0.accessToken) })
        case .token:
            do {
                let token = try await manager.accessToken(for: account.id, rejected: account.lastSeen?.secret)
                try operation.checkAnswer(Token(token))
            } catch let error as StoreError where error.code == .signedOut {
                try operation.checkAnswer(nil)
            }
        case .publish:
            let owner = try await stores.sessions.owner(for: account.id)
            account.owners.insert(owner)
            try await stores.snapshots.publish(WidgetSnapshot(state: .loading, owner: owner), to: account.widget)
        case .finishWork: try await manager.finishPendingWork()
        case .prune: try await manager.prune()
        }
        return nil
    }

    private func open(_ process: SimulatedProcess) async throws -> (Stores, SessionManager) {
        var configuration = try Self.configuration.get()
        configuration.sessions.protection = protection
        configuration.timeout = .seconds(600)
        configuration.now = { [clock] in clock.now }
        let store: any SecretStore =
            ground.batching.map { SteppedBatchingStore(process: process, batching: $0) }
            ?? SteppedStore(
                process: process, base: ground.stores.storage.store, baseJournal: ground.stores.storage.journal)
        let snapshots = SteppedSnapshots(process: process, base: ground.stores.snapshots, listed: accounts[0].widget)
        let stores = try await Stores.open(
            configuration,
            plugins: [
                StorePlugin(name: "memory") { _ in store },
                StorePlugin(name: "memory-snapshots", refusingSecretsBecause: "") { _ in snapshots },
            ])
        var options = SessionManager.Options()
        options.worksInBackground = false
        options.cleanupWidth = 1
        options.serverTimeout = .seconds(600)
        options.retention = .zero
        options.pauseScale = 0
        let authority = TokenAuthority(
            refresh: { try await self.refresh($0, in: process) }, revoke: { try await self.revoke($0, in: process) })
        let manager = SessionManager(stores: stores, authority: authority, options: options)
        process.opened = (stores, manager)
        return (stores, manager)
    }

    private func refresh(_ session: AuthSession, in process: SimulatedProcess) async throws -> AuthSession {
        let token = Token(session.refreshToken)
        let next = try await process.perform(.request) { [self] in
            do {
                let stored = process.operation?.account.lastSeen
                try require(
                    !server.rotates || stored?.grant != token.grant || stored?.serial ?? 0 <= token.serial,
                    "An old refresh token was sent while a newer one is stored.")
                if server.rotates, token.serial < server.serials[token.grant] ?? 0 {
                    milestones.insert(.reuseAfterCrash)
                }
                let next = try server.refresh(token)
                process.operation?.unsavedGrant = next?.grant
                return next
            } catch let violation as Violation {
                process.operation?.violation = violation
                throw violation
            }
        }
        try await process.perform(.reply) {}
        milestones.insert(next == nil ? .rejection : .refresh)
        guard let next else {
            process.operation?.rejectedGrant = token.grant
            throw StoreError(.rejected, "The grant has ended.")
        }
        return AuthSession(
            accessToken: next.secret, refreshToken: server.rotates ? next.secret : nil, expiresAt: clock.now + 3600)
    }

    private func revoke(_ session: AuthSession, in process: SimulatedProcess) async throws {
        try await process.perform(.request) { [self] in
            let grant = Token(session.refreshToken).grant
            milestones.insert(.revocation)
            server.revoked.insert(grant)
            server.dead.insert(grant)
            for account in accounts { account.ended.insert(grant) }
        }
    }
}
