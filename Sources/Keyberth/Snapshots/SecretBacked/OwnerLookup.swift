import Synchronization

/// Finds out what became of a snapshot's owner, which is stored without its account's name.
final class OwnerLookup: Sendable {
    enum State {
        case current
        /// The journal says that the session has ended.
        case ended
        /// Its record is there, but has lost its name or its journal entry.
        case damaged
        /// The store has no trace of it: its clean-up is finished, or it never was there.
        case unknown
    }

    private static let capacity: Int = 16_384

    let store: any JournalingStore
    /// A generation never passes to another account.
    private let accounts: Mutex<[Generation: AccountID]> = Mutex([:])

    init(_ store: any JournalingStore) { self.store = store }

    func state(of owner: SnapshotOwner) async throws -> State {
        if accounts.withLock({ $0[owner.generation] }) == nil, let indexed = store as? any IndexedStore,
            let browser = try await BrowserOwner(owner.generation, in: indexed)
        {
            return browser.hasEnded ? .ended : .current
        }
        guard let account = try await account(of: owner.generation),
            let entry = try await store.journal.entry(for: account)
        else {
            let service: String = SecretID.session(.store, owner.generation).service
            return try await (store as? any NamelessCountingStore)?.hasRecord(service: service) == true
                ? .damaged : .unknown
        }
        return entry.current == owner.generation || entry.isDamaged ? .current : .ended
    }

    func account(of generation: Generation) async throws -> AccountID? {
        if let known = accounts.withLock({ $0[generation] }) { return known }
        let records: [SecretListing] = try await store.list(
            service: SecretID.session(.store, generation).service, account: nil)
        var found: AccountID? = try records.first.map { try AccountID($0.id.account) }
        if found == nil {
            // The record can be deleted before the snapshots are blanked.
            found = try await store.journal.entries(onlyWithPendingWork: true).first { $1.knows(generation) }?.key
        }
        accounts.withLock { accounts in
            if accounts.count >= Self.capacity { accounts = [:] }
            accounts[generation] = found
        }
        return found
    }
}
