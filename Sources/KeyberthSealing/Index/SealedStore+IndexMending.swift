#if Sodium
import Keyberth

/// Brings the index in step with the records, after damage or release 1.0.0.
extension SealedStore {
    private static let changesAtOnce: Int = 64

    /// What the damaged entries of one attribute would have named. It goes through every record of the kind.
    func recordsWithoutEntry(under service: String, among kind: RowKind) async throws -> [OpenRow] {
        var found: [OpenRow] = []
        try await rows.scan(
            withValues: false, { _ in .kind(kind.rawValue) }, isPaged: true, restart: { found = [] },
            visit: { row, keyset in
                guard let open = try OpenRow(row, keyset: keyset),
                    let entry = AttributeIndex.entries(of: open.id, open.details).first(where: { $0.service == service }
                    ),
                    try await rows.open([entry]).isEmpty
                else { return }
                found.append(open)
            })
        return found
    }

    func restoreMissingEntries() async throws {
        for kind: RowKind in [.indexedItem, .indexedSnapshot, .browser] {
            try await changeEach(of: kind, withValues: false) { _, open in
                let entries: Set<SecretID> = AttributeIndex.entries(of: open.id, open.details)
                return try await entries.subtracting(rows.open(Array(entries)).map(\.id)).map {
                    RowChange(try AttributeIndex.row($0, naming: open.id, keyset: open.keyset))
                }
            }
        }
    }

    package func indexOlderItems() async throws {
        // Entries that release 1.0.0 has rekeyed go first. One that still holds must stay: a write to its record, before
        // the second pass comes to it, counts on it.
        try await changeEach(of: .item, withValues: true) { row, open in
            guard let target = AttributeIndex.target(of: open) else { return [] }
            let isNeeded: Bool = try await rows.open([target]).contains {
                AttributeIndex.entries(of: $0.id, $0.details).contains(open.id)
            }
            return [RowChange(row, becoming: isNeeded ? .indexEntry : nil)]
        }
        try await changeEach(of: .item, withValues: true) { row, open in
            guard !open.id.isBookkeeping, AttributeIndex.covers(open.id, open.details) else { return [] }
            return try [RowChange(row, becoming: RowKind(of: open.id.category, isIndexed: true))]
                + AttributeIndex.entries(of: open.id, open.details).map {
                    RowChange(try AttributeIndex.row($0, naming: open.id, keyset: open.keyset))
                }
        }
    }

    private func changeEach(
        of kind: RowKind, withValues: Bool, _ change: (SealedRow, OpenRow) async throws -> [RowChange]
    ) async throws {
        var (changes, epoch): ([RowChange], Int64) = ([], 0)

        func flush() async throws {
            // A row that a rival has just changed is left to the next time, with its neighbours.
            if !changes.isEmpty { _ = try await commits.apply(exchange(&changes, with: []), epoch: epoch) }
        }

        try await rows.scan(
            withValues: withValues, { _ in .kind(kind.rawValue) }, isPaged: true, restart: { changes = [] },
            visit: { row, keyset in
                guard let open = try OpenRow(row, keyset: keyset) else { return }
                epoch = keyset.epoch
                changes += try await change(row, open)
                if changes.count >= Self.changesAtOnce { try await flush() }
            })
        try await flush()
    }
}

extension RowChange {
    /// Gives a row another kind with the same sealed byte, or with nil removes it.
    fileprivate init(_ row: SealedRow, becoming kind: RowKind?) {
        var changed: SealedRow = row
        changed.kind = kind?.rawValue ?? row.kind
        self.init(id: row.id, account: row.account, row: kind == nil ? nil : changed, expectedVersion: row.version)
    }
}
#endif
