/// Finds the signed-in account of a snapshot's owner: by the store's index, or else in the whole journal.
struct AccountLookup {
    private let storage: SessionStorage
    private let indexed: OwnerLookup.Pass?
    private var accounts: [Generation: AccountID] = [:]

    init(in storage: SessionStorage) async throws {
        self.storage = storage
        indexed = (storage.store as? any IndexedStore).map { OwnerLookup.Pass(OwnerLookup($0)) }
        guard indexed == nil else { return }
        for (account, entry) in try await storage.journal.entries(onlyWithPendingWork: false) {
            if let generation = entry.current { accounts[generation] = account }
        }
    }

    /// An owner that the journal vouches for, or nil if the generation has ended.
    func owner(_ generation: Generation) async throws -> SnapshotOwner? {
        if let store = storage.indexed, let browser = try await BrowserOwner(generation, in: store) {
            return browser.hasEnded ? nil : BrowserOwner.owner(generation, in: store, fence: storage.fence)
        }
        guard let account = try await indexed?.account(of: generation) ?? accounts[generation] else { return nil }
        let isCurrent: @Sendable () async throws -> Bool = { [journal = storage.journal] in
            try await journal.entry(for: account)?.current == generation
        }
        return try await isCurrent() ? SnapshotOwner(generation, of: account, isCurrent: isCurrent) : nil
    }
}
