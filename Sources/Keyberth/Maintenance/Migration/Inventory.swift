/// What a store holds that can move, without the values.
package struct Inventory {
    package let entries: [AccountID: JournalEntry]
    /// Sessions and their spools.
    package let records: [SecretID: SecretDetails]
    /// Items and file keys.
    package let items: [SecretID: SecretDetails]

    package init(of storage: SessionStorage) async throws {
        entries = try await storage.journal.entries(onlyWithPendingWork: false).filter { $0.key != .store }
        let listed: [SecretID: SecretDetails] = Dictionary(
            try await storage.store.list(service: nil, account: nil).map { ($0.id, $0.details) }
        ) { first, _ in first }
        records = listed.filter { $0.key.generation != nil }
        items = listed.filter(\.key.travelsAsItem)
    }

    /// Every account that has an entry or a record.
    package var accounts: Set<AccountID> {
        Set(entries.keys).union(records.keys.compactMap { try? AccountID($0.account) })
    }

}

extension JournalEntry {
    /// Whether nothing but a sign-out mark is left.
    var isFinished: Bool { current == nil && !hasPendingWork && !isDamaged }
}

extension Sequence<SecretID> {
    package func sortedByName() -> [SecretID] { sorted { ($0.service, $0.account) < ($1.service, $1.account) } }
}

extension SecretStore {
    /// What a report should say of records that no listing shows.
    package func namelessRecords() async throws -> [SkippedItem] {
        guard let count = try await (self as? any NamelessCountingStore)?.countNamelessRecords(), count > 0 else {
            return []
        }
        return [SkippedItem("records with no readable name (\(count))", because: "They are damaged.")]
    }
}
