/// A store that can change records and journal entries together, in one commit.
package protocol BatchingStore: JournalingStore {
    /// The account's entry and the versions of its records, and the store's own entry, from one instant.
    func state(of account: AccountID) async throws -> AccountState

    /// Applies all of the changes, or none if a version is not the expected one. Says whether it did.
    func apply(_ batch: StoreBatch) async throws -> Bool
}

/// What a batch for one account starts from.
package struct AccountState: Sendable {
    package let account: AccountID
    package var entry: JournalEntry?
    /// What to expect of the entry. Nil if damage has taken its version.
    package var version: SecretVersion?
    /// The entry of ``AccountID/store``.
    package let storeEntry: JournalEntry?
    /// The sessions and spools whose names can be read.
    package var records: [SecretID: SecretVersion]

    package init(
        of account: AccountID, entry: JournalEntry?, version: SecretVersion?, storeEntry: JournalEntry?,
        records: [SecretID: SecretVersion]
    ) {
        self.account = account
        self.entry = entry
        self.version = version
        self.storeEntry = storeEntry
        self.records = records
    }

    var generations: Set<Generation> { Set(records.keys.compactMap(\.generation)) }
}
