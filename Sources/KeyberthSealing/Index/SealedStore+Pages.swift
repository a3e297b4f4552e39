#if Sodium
package import Keyberth

extension SealedStore: IndexedStore {
    private static let longestPage: Int = 2000

    package func accounts(after cursor: PageCursor?, limit: Int) async throws -> Page<AccountListing> {
        try await page(
            steps: 1, after: cursor, limit: limit, kinds: RowKind.accounts, filters: { _, _ in [.all] },
            elements: {
                _, found, _ in
                var listings: [AccountListing] = try found.filter { $0.id.service == SecretID.journalService }.map {
                    AccountListing(try AccountID(stored: $0.id.account), entry: try JournalEntry(encoded: $0.payload))
                }
                // An entry that is there is on some page. Only a record whose entry is not must stand for its account.
                let named: Set<AccountID> = Set(
                    found.filter { $0.id.category == .journaled }.compactMap { try? AccountID($0.id.account) })
                let entered: Set<String> = Set(
                    try await rows.open(named.map(SecretID.journal)).filter { RowKind.accounts.contains($0.kind) }.map(
                        \.id.account))
                listings += named.filter { !entered.contains($0.description) }.map { AccountListing($0, entry: nil) }
                return listings
            })
    }

    package func page(of selection: ListSelection, after cursor: PageCursor?, limit: Int) async throws -> Page<
        SecretListing
    > {
        let category: SecretID.Category = selection.category
        let attribute: String? =
            selection.account == nil ? selection.attribute.map { AttributeIndex.service(for: $0, of: category) } : nil
        let isByName: Bool = attribute == nil && (selection.account != nil || selection.service != nil)

        let (older, indexed): (RowKind, RowKind) = (
            RowKind(of: category, isIndexed: false), RowKind(of: category, isIndexed: true)
        )

        func filters(_ step: Int, _ keyset: Keyset) -> [RowQuery.Filter] {
            if let account = selection.account { return [.account(keyset.hash(account: account))] }
            if isByName, let service = selection.service { return [.service(keyset.hash(service: service))] }
            // What is not in the index comes first, so that a row that is entered meanwhile is not missed.
            if let attribute { return [step == 0 ? .kind(older.rawValue) : .service(keyset.hash(service: attribute))] }
            // A write can move a row to the other kind between two queries, either way.
            return (older == indexed ? [older] : [older, indexed, older]).map { .kind($0.rawValue) }
        }

        return try await page(
            steps: attribute == nil ? 1 : 2, after: cursor, limit: limit, kinds: nil, filters: filters
        ) {
            step, found, isDamaged in
            var candidates: [OpenRow] = found
            if step == 1, let attribute {
                candidates = try await rows.open(found.compactMap(AttributeIndex.target))
                    .filter { $0.kind != older.rawValue }
                if isDamaged { candidates += try await recordsWithoutEntry(under: attribute, among: indexed) }
            }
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

    /// Goes through the rows of each step's filters, until `elements` has made something of them. It is told whether
    /// any did not open.
    private func page<Element>(
        steps: Int, after cursor: PageCursor?, limit: Int, kinds: ClosedRange<Int>?,
        filters: (Int, Keyset) -> [RowQuery.Filter], elements: (Int, [OpenRow], Bool) async throws -> [Element]
    ) async throws -> Page<Element> {
        try PageCursor.check(limit: limit)
        let limit: Int = min(limit, Self.longestPage)
        var place: RowPlace? = try cursor.map(RowPlace.init)
        guard place?.step ?? 0 < steps else { throw PageCursor.malformed }
        var found: [Element] = []
        reading: while true {
            let (step, wanted): (Int, Int) = (place?.step ?? 0, limit - found.count)
            guard let keyset = try await keeper.keyset() else { return Page(elements: [], next: nil) }
            var merged: [[UInt8]: OpenRow?] = [:]
            for filter in filters(step, keyset) {
                let query: RowQuery = RowQuery(filter: filter, limit: wanted, after: place?.after ?? [], kinds: kinds)
                guard let answer = try await rows.ask({ _ in query }) else { return Page(elements: [], next: nil) }
                if answer.keyset.epoch != place?.epoch ?? keyset.epoch || answer.keyset.epoch != keyset.epoch {
                    guard place == nil else { throw StoreError.rekeyedMeanwhile }
                    continue reading
                }
                for row in answer.rows {
                    let open: OpenRow? = try OpenRow(row, keyset: keyset)
                    if let open { try rows.check.confirm(open, belongsTo: filter) }
                    merged.updateValue(open, forKey: row.id)
                }
            }
            let ids: ArraySlice<[UInt8]> = merged.keys.sorted { $0.lexicographicallyPrecedes($1) }.prefix(wanted)
            let opened: [OpenRow] = ids.compactMap { merged[$0] ?? nil }
            found += try await elements(step, opened, opened.count < ids.count)
            if ids.count == wanted, let last = ids.last {
                place = RowPlace(epoch: keyset.epoch, step: step, after: last)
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
    var isListed: Bool { service != Self.journalService && !isBookkeeping }
}
#endif
