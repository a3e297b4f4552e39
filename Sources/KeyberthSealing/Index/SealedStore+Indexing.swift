#if Sodium
package import Keyberth

extension SealedStore {
    private static let olderRowsAtOnce: Int = 64

    package func snapshots(with attribute: (name: String, value: String), after cursor: PageCursor?) async throws
        -> Page<IndexedRecord>
    {
        let service: String = AttributeIndex.service(for: attribute, of: .snapshot)
        let entries: [OpenRow] = try await rows.list(checkingAbsence: false) { .service($0.hash(service: service)) }
        let named: [SecretID] = entries.compactMap(AttributeIndex.target)
        let place: RowPlace? = try cursor.map(RowPlace.init)
        let older: Int = RowKind.snapshot.rawValue
        var after: [UInt8] = []
        let answer: RowTable.Answer? = try await rows.ask { keyset in
            // After a rekey it starts over, which finds only what is still not in the index.
            after = place?.epoch == keyset.epoch ? place?.after ?? [] : []
            return RowQuery(
                ids: named.map(keyset.rowID), filter: .kind(older), limit: Self.olderRowsAtOnce, after: after,
                needsValues: true)
        }
        guard let answer else { return Page(elements: [], next: nil) }
        var found: [SecretID: IndexedRecord] = [:]
        for row in answer.rows {
            guard let open = try OpenRow(row, keyset: answer.keyset), open.id.category == .snapshot,
                !open.isIndexed || open.details.attributes[attribute.name] == attribute.value
            else { continue }
            var record: IndexedRecord = open.record
            do {
                record.value = try await self.open(open).get().map { .success($0.value) }
            } catch let error as StoreError {
                record.value = .failure(error)
            }
            found[open.id] = record
        }
        // A named row may lie far beyond the page, so the page ends with the last of the first ones.
        let page: [[UInt8]] = Set(answer.rows.filter { $0.kind == older }.map(\.id))
            .filter { after.lexicographicallyPrecedes($0) }.sorted { $0.lexicographicallyPrecedes($1) }
        let last: [UInt8]? = page.dropFirst(Self.olderRowsAtOnce - 1).first
        return Page(
            elements: Array(found.values), next: last.map { RowPlace(epoch: answer.keyset.epoch, after: $0).cursor })
    }

    package func indexOlderItems() async throws {
        // Entries that release 1.0.0 has rekeyed go first. What they name has lost its place in the index too.
        for removesEntries in [true, false] {
            var (changes, epoch): ([RowChange], Int64) = ([], 0)

            func flush() async throws {
                // A row that a rival has just changed is left to the next time, with its neighbours.
                if !changes.isEmpty { _ = try await commits.apply(exchange(&changes, with: []), epoch: epoch) }
            }

            try await rows.scan(
                withValues: true, { _ in .kind(RowKind.item.rawValue) }, isPaged: true, restart: { changes = [] }
            ) {
                row, keyset in
                guard let open = try OpenRow(row, keyset: keyset), AttributeIndex.isEntry(open.id) == removesEntries,
                    AttributeIndex.covers(open.id, open.details)
                else { return }
                var indexed: SealedRow = row
                indexed.kind = RowKind.indexedItem.rawValue
                epoch = keyset.epoch
                changes.append(
                    RowChange(
                        id: row.id, account: row.account, row: removesEntries ? nil : indexed,
                        expectedVersion: row.version))
                for entry in AttributeIndex.entries(of: open.id, open.details) {
                    changes.append(RowChange(try AttributeIndex.row(entry, naming: open.id, keyset: keyset)))
                }
                if changes.count >= Self.olderRowsAtOnce { try await flush() }
            }
            try await flush()
        }
    }
}
#endif
