import Foundation

@testable import Keyberth
@testable import KeyberthBackup

/// A session as an export holds it.
struct Backup {
    let generation: Generation
    let record: SessionRecord

    var grant: Int { Token(record.session.accessToken).grant }
}

/// Migration, export and import. The file is left out, because each costs a stretch of its passphrase.
extension History {
    func migrate(in process: SimulatedProcess) async throws {
        try await Stores.migrate(
            from: configuration(of: 0), to: configuration(of: 1), plugins: plugins(of: process),
            options: MigrationOptions(includesDeviceOnly: true))
    }

    /// Reads the session and marks its account, as an export does for each.
    func export(_ account: AccountModel, from storage: SessionStorage) async throws {
        let backup: Backup? = try await storage.fence.writing {
            guard let active = try await SessionReader(storage).session(of: account.id) else { return nil }
            let entry = try await storage.journal.update(account.id) {
                if $0.current == active.generation { $0.markExported() }
            }
            return entry.current == active.generation
                ? Backup(generation: active.generation, record: active.record.settled) : nil
        }
        if let backup { account.backups.append(backup) }
    }

    /// One of this history's exports, or else a session that another machine has exported.
    func backup(of account: AccountModel, grant: Int) -> Backup {
        if !account.backups.isEmpty, roll(4) > 0 { return account.backups[roll(account.backups.count)] }
        let token = Token(grant: grant, serial: 0).secret
        let session = AuthSession(accessToken: token, refreshToken: token, expiresAt: clock.now)
        account.backups.append(Backup(generation: Generation(), record: SessionRecord(session)))
        server.issuers[grant] = ["home"]
        return account.backups[account.backups.count - 1]
    }

    func restore(_ backup: Backup, of account: AccountModel, to storage: SessionStorage) async throws {
        let hadEnded = account.ended.contains(backup.grant) && account.lastSeen == nil
        let outcome = try await storage.fence.writing {
            try await SessionRestoring(storage: storage, isDeviceOnly: true).run(
                backup.record, of: account.id, backup.generation)
        }
        if hadEnded { milestones.insert(.importAfterSignOut) }
        guard case .added = outcome else { return }
        milestones.insert(.imported)
        account.offered.insert(backup.grant)
    }

    /// Follows the data to the store that has it. Returns false while a reader's answer binds nobody: a write that
    /// is seen in a frozen store may yet be told that it came too late, and at the switch neither store answers.
    func findData() async throws -> Bool {
        guard ground.migrates, home == 0 else { return true }
        let fence = try await ground.sites[0].stores.storage.fence.state()
        guard case .moved = fence else { return fence == nil }
        hasSwitched = true
        guard try await ground.sites[1].stores.storage.fence.state() == nil else { return false }
        home = 1
        return true
    }
}
