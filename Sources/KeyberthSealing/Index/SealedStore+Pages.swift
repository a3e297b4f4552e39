#if Sodium
package import Keyberth

extension SealedStore: IndexedStore {
    private static let longestPage: Int = 2000

    package func accounts(after cursor: PageCursor?, limit: Int) async throws -> Page<AccountListing> {
        try await page(steps: 1, after: cursor, limit: limit, kinds: RowKind.accounts, filter: { _, _ in .all }) {
            _, found in
            var listings: [AccountListing] = try found.filter { $0.id.service == SecretID.journalService }.map {
                AccountListing(try AccountID(stored: $0.id.account), entry: try JournalEntry(encoded: $0.payload))
            }
            // An entry that is there is on some page. Only a record whose entry is not must stand for its account.
            let named: Set<AccountID> = Set(
                found.filter { $0.id.category == .journaled }.compactMap { try? AccountID($0.id.account) })
            let entered: Set<String> = Set(try await rows.open(named.map(SecretID.journal)).map(\.id.account))
            listings += named.filter { !entered.contains($0.description) }.map { AccountListing($0, entry: nil) }
            return listings
        }
    }

    package func page(of selection: ListSelection, after cursor: PageCursor?, limit: Int) async throws -> Page<
        SecretListing
    > {
        let category: SecretID.Category = selection.category
        let attribute: String? =
            selection.account == nil ? selection.attribute.map { AttributeIndex.service(for: $0, of: category) } : nil
        let isByName: Bool = attribute == nil && (selection.account != nil || selection.service != nil)

        func filter(_ step: Int, _ keyset: Keyset) -> RowQuery.Filter {
            if let account = selection.account { return .account(keyset.hash(account: account)) }
            if isByName, let service = selection.service { return .service(keyset.hash(service: service)) }
            if step == 1, let attribute { return .service(keyset.hash(service: attribute)) }
            // What is not in the index comes first, so that a row that is entered meanwhile is not missed.
            return .kind(RowKind(of: category, isIndexed: step == 1).rawValue)
        }

        let steps: Int = isByName || category == .journaled ? 1 : 2
        return try await page(steps: steps, after: cursor, limit: limit, kinds: nil, filter: filter) { step, found in
            let isLead: Bool = step == 1 && attribute != nil
            let candidates: [OpenRow] =
                isLead ? try await rows.open(found.compactMap(AttributeIndex.target)).filter(\.isIndexed) : found
            return candidates.filter { $0.id.isListed && selection.matches($0.id, $0.details) }
                .map { SecretListing(id: $0.id, details: $0.details) }
        }
    }

    package func records(_ ids: [SecretID]) async throws -> [IndexedRecord] {
        var found: [IndexedRecord] = []
        for start in stride(from: 0, to: ids.count, by: Inventory.pageSize) {
            found += try await rows.open(Array(ids[start...].prefix(Inventory.pageSize))).map(\.record)
        }
        return found
    }

    /// Goes through the rows of each step's filter, until `elements` has made something of them.
    private func page<Element>(
        steps: Int, after cursor: PageCursor?, limit: Int, kinds: ClosedRange<Int>?,
        filter: (Int, Keyset) -> RowQuery.Filter, elements: (Int, [OpenRow]) async throws -> [Element]
    ) async throws -> Page<Element> {
        try PageCursor.check(limit: limit)
        let limit: Int = min(limit, Self.longestPage)
        var place: RowPlace? = try cursor.map(RowPlace.init)
        guard place?.step ?? 0 < steps else { throw PageCursor.malformed }
        var found: [Element] = []
        while true {
            let (step, wanted): (Int, Int) = (place?.step ?? 0, limit - found.count)
            let answer: RowTable.Answer? = try await rows.ask {
                RowQuery(filter: filter(step, $0), limit: wanted, after: place?.after ?? [], kinds: kinds)
            }
            guard let answer else { return Page(elements: [], next: nil) }
            let keyset: Keyset = answer.keyset
            guard place?.epoch ?? keyset.epoch == keyset.epoch else { throw StoreError.rekeyedMeanwhile }
            let opened: [OpenRow] = try answer.rows.compactMap { try OpenRow($0, keyset: keyset) }
            let asked: RowQuery.Filter = filter(step, keyset)
            for row in opened { try rows.check.confirm(row, belongsTo: asked) }
            found += try await elements(step, opened)
            if answer.rows.count == wanted, let last = answer.rows.last {
                place = RowPlace(epoch: keyset.epoch, step: step, after: last.id)
            } else if step + 1 < steps {
                place = RowPlace(epoch: keyset.epoch, step: step + 1, after: [])
            } else {
                if found.isEmpty, cursor == nil { try await rows.check.beforeCallingMissing(with: keyset) }
                return Page(elements: found, next: nil)
            }
            if found.count * 4 >= limit { return Page(elements: found, next: place?.cursor) }
        }
    }
}

extension SecretID {
    /// False for the rows that only this module knows of.
    var isListed: Bool { service != Self.journalService && !AttributeIndex.isEntry(self) }
}
#endif
