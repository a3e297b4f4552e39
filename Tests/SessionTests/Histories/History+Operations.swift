import Foundation
import Keyberth
import KeyberthTesting

/// The calls of the public API that a history makes.
extension History {
    func perform(_ operation: Operation, in process: SimulatedProcess) async {
        do {
            if operation.kind == .migrate { return try await migrate(in: process) }
            let (stores, manager) = if let opened = process.opened { opened } else { try await open(process) }
            let pending = try await call(operation, in: process, stores, manager)
            if !process.isDead { try operation.acknowledge(snapshotsAreGone: pending?.isEmpty == true) }
        } catch let violation as Violation {
            if !process.isDead { operation.violation = violation }
        } catch let error as StoreError {
            // An app that is told so starts again with the new configuration.
            if error.code == .migrated { process.opened = nil }
            if !isExcusable(error.code, of: operation, in: process) {
                operation.violation = Violation(description: "It threw \(error.code): \(error)")
            }
        } catch {
            if !process.isDead { operation.violation = Violation(description: "It threw \(error).") }
        }
        if let grant = operation.grant { operation.account.offered.insert(grant) }
    }

    private func isExcusable(_ code: StoreError.Code, of operation: Operation, in process: SimulatedProcess) -> Bool {
        switch code {
        case .unreachable, .timedOut, .locked, .beforeFirstUnlock: return true
        case .signedOut:
            return operation.kind == .publish || (operation.kind == .save && operation.seen.contains(Token.signedOut))
        case .migrated:
            if operation.grant != nil || operation.leaving != nil { milestones.insert(.writeMetTheSwitch) }
            return hasSwitched && operation.kind != .migrate
        case .configuration where hasSwitched && process.opened?.stores.configuration.sessions.backend != "target":
            return true
        case .configuration:
            milestones.insert(.providerLacking)
            return operation.kind == .token && providers(of: process).count == 1
                && operation.seen.contains { server.issuers[$0]?.contains("work") == true }
        default: return false
        }
    }

    /// With all work finished, the store holds the current sessions and nothing else.
    func checkRemains() async throws {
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
        try require(home == ground.sites.count - 1, "The migration is unfinished.")
        try require(mustBeRevoked.isSubset(of: server.revoked), "A grant was signed out but never revoked.")
    }

    /// Returns the work that is left, if the call tells.
    private func call(_ operation: Operation, in process: SimulatedProcess, _ stores: Stores, _ manager: SessionManager)
        async throws
        -> [PendingWork]?
    {
        let account = operation.account
        let first = Token(grant: operation.grant ?? 0, serial: 0).secret
        let session = AuthSession(accessToken: first, refreshToken: first, expiresAt: clock.now + [0, 3600][roll(2)])
        let (provider, issuer) = providers(of: process).sorted(by: <)[roll(providers(of: process).count)]
        // A save keeps the issuer of the session that it finds.
        if let grant = operation.grant {
            server.issuers[grant] = operation.kind == .save ? ["home", "work"] : [issuer]
        }
        switch operation.kind {
        case .signIn: try await manager.signIn(session, as: account.id, provider: provider)
        case .save: try await stores.sessions.save(session, for: account.id)
        case .switchAccount:
            try await manager.signIn(session, as: account.id, provider: provider, replacing: operation.leaving?.id)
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
        case .export: try await export(account, from: stores.storage)
        case .restore: if let backup = operation.backup { try await restore(backup, of: account, to: stores.storage) }
        case .migrate: break
        }
        return nil
    }

    func configuration(of site: Int) -> StoreConfiguration {
        var configuration = ground.sites[site].configuration
        configuration.sessions.protection = protection
        configuration.timeout = .seconds(600)
        configuration.now = { [clock] in clock.now }
        return configuration
    }

    func plugins(of process: SimulatedProcess) -> [StorePlugin] {
        let snapshots = SteppedSnapshots(process: process, base: stores.snapshots, listed: accounts[0].widget)
        return ground.sites.map { $0.plugin(process) }
            + [StorePlugin(name: "memory-snapshots", refusingSecretsBecause: "") { _ in snapshots }]
    }

    private func open(_ process: SimulatedProcess) async throws -> (Stores, SessionManager) {
        let stores = try await Stores.open(configuration(of: hasSwitched ? 1 : 0), plugins: plugins(of: process))
        var options = SessionManager.Options()
        options.worksInBackground = false
        options.cleanupWidth = 1
        options.serverTimeout = .seconds(600)
        options.retention = .zero
        options.pauseScale = 0
        let manager = SessionManager(stores: stores, providers: authorities(of: process), options: options)
        process.opened = (stores, manager)
        return (stores, manager)
    }
}
