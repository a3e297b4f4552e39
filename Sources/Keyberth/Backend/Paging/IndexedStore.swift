package import KeyberthSystem

/// A store that lists by page, and finds items and snapshots by their attributes.
package protocol IndexedStore: BatchingStore {
    /// Every account that has an entry or a record.
    func accounts(after cursor: PageCursor?, limit: Int) async throws -> Page<AccountListing>

    func page(of selection: ListSelection, after cursor: PageCursor?, limit: Int) async throws -> Page<SecretListing>

    /// The snapshots that have the attribute, and a page of those that are not in the index, and so might.
    func snapshots(with attribute: (name: String, value: String), after cursor: PageCursor?) async throws
        -> Page<IndexedRecord>

    /// Those of the records that exist, without their values.
    func records(_ ids: [SecretID]) async throws -> [IndexedRecord]

    /// Enters the items that release 1.0.0 wrote in the index.
    func indexOlderItems() async throws

    /// What ``SignallingStore/changeSignals()`` merges: that the lock state may have changed, and that a record may have.
    func separateSignals() async throws -> (lock: ChangeSignals, records: ChangeSignals?)
}

package struct AccountListing: Sendable {
    package let account: AccountID
    /// Nil if the store holds a record of the account, and the entry is lost or has no readable name.
    package let entry: JournalEntry?

    package init(_ account: AccountID, entry: JournalEntry?) {
        self.account = account
        self.entry = entry
    }
}

/// The records of one category that match every part that is given.
package struct ListSelection: Sendable {
    package let category: SecretID.Category
    package var service: String?
    package var account: String?
    package var attribute: (name: String, value: String)?

    package init(_ category: SecretID.Category) { self.category = category }

    package func matches(_ id: SecretID, _ details: SecretDetails) -> Bool {
        id.category == category && id.service == service ?? id.service && id.account == account ?? id.account
            && attribute.map { details.attributes[$0.name] == $0.value } != false
    }
}

package struct IndexedRecord: Sendable {
    package let id: SecretID
    package let details: SecretDetails
    package let version: SecretVersion
    /// False for what release 1.0.0 wrote or rekeyed.
    package let isIndexed: Bool
    /// The value or why it cannot be read, if it was asked for.
    package var value: Result<Secret, StoreError>?

    package init(id: SecretID, details: SecretDetails, version: SecretVersion, isIndexed: Bool) {
        self.id = id
        self.details = details
        self.version = version
        self.isIndexed = isIndexed
    }
}
