#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Each is one commit, and works while the store is locked.
extension BrowserStore {
    package func signOut(_ id: SecretID?) async throws {
        try await storage.probe.measure(.signOutBrowserSession, protection: nil) {
            guard let id else { return }
            try await change(try await record(id)?.account.map(SecretID.browserUser) ?? id) {
                try await addSignOut(id, to: &$0)
            }
        }
    }

    func addSignOut(_ id: SecretID, to batch: inout BrowserBatch) async throws {
        guard let seen = try await record(id) else {
            if try await isDamaged(id) { batch.add(StoreBatch.Record(removing: id)) }
            return
        }
        guard let account = seen.account else { return batch.end(seen, as: .signedOut, ifUnchanged: true) }
        let user: BrowserUser = try await BrowserUser(account, in: store)
        // What was read before the user's record may have changed since, with no conflict to show it.
        if let record = try await record(id) { end([record], of: user, in: &batch) }
    }

    package func signOut(_ device: DeviceID, of account: AccountID) async throws {
        try await signOut(account) { records in records.filter { $0.device == device } }
    }

    package func signOutOthers(_ id: SecretID?) async throws {
        guard let id else { throw Self.ended }
        // Reading it whole tells damage from an end.
        let listed: BrowserRecord? = try await storage.fence.reading { try await record(id) }
        let own: BrowserRecord = if let listed { listed } else { try await requiredSession(id).record }
        guard let account = own.account else { return }
        try await signOut(account) { records in
            guard records.contains(where: { $0.id == id && !hasExpired($0) }) else { throw Self.ended }
            return records.filter { $0.id != id }
        }
    }

    package func signOutEverywhere(_ account: AccountID) async throws {
        try await signOut(account, endingOwners: true) { $0 }
    }

    private func signOut(
        _ account: AccountID, endingOwners: Bool = false, choose: ([BrowserRecord]) throws -> [BrowserRecord]
    ) async throws {
        try await storage.probe.measure(.signOutBrowserSession, protection: nil) {
            try await change(.browserUser(account)) { batch in
                var user: BrowserUser = try await BrowserUser(account, in: store)
                let listed: [SecretID: SecretDetails] = try await store.browserRecords(of: account)
                let chosen: [BrowserRecord] = try choose(Self.sessions(among: listed))
                if endingOwners {
                    // The listing has an owner whose user's record was damaged, and has since been discarded.
                    let owners: [Generation?] = listed.keys.map(\.ownerGeneration) + [user.owner.take()]
                    for case let owner? in Set(owners) { batch.end(owner: owner, of: account) }
                }
                // A change of id can hide a session from the listing. With no commit, nothing would show that.
                if !chosen.isEmpty || !batch.endedOwners.isEmpty {
                    end(chosen, of: user, in: &batch)
                } else if try await BrowserUser(account, in: store).version != user.version {
                    end([], of: user, in: &batch)
                }
            }
        }
    }

    private func end(_ records: [BrowserRecord], of user: BrowserUser, in batch: inout BrowserBatch) {
        batch.add(user.writing(at: storage.now()))
        for record in records { batch.end(record, as: hasExpired(record) ? .expired : .signedOut, ifUnchanged: false) }
    }

    private func record(_ id: SecretID) async throws -> BrowserRecord? {
        try await store.records([id]).first.flatMap { try? BrowserRecord($0) }
    }

    private func isDamaged(_ id: SecretID) async throws -> Bool {
        do { return try await store.read(id) != .missing } catch let error as StoreError where error.code == .damaged {
            return true
        }
    }
}
