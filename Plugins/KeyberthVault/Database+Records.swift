#if Vault
import Keyberth
import KeyberthSealing

/// The vault's queries. The caller provides the transaction.
extension Database {
    func header() throws -> StoredHeader {
        let headers: [StoredHeader] = try query("SELECT epoch, bytes FROM header") {
            StoredHeader(epoch: $0.integer(0), bytes: $0.blob(1))
        }
        guard headers.count == 1 else { throw lostHeader }
        return headers[0]
    }

    func epoch() throws -> Int64 {
        guard let epoch = try integer("SELECT epoch FROM header") else { throw lostHeader }
        return epoch
    }

    func rows(_ query: RowQuery) throws -> [SealedRow] {
        var found: [SealedRow] = try query.filter.map { try rows($0, query) } ?? []
        for id in query.ids where !found.contains(where: { $0.id == id }) {
            let row: [SealedRow] = try rows("SELECT * FROM records INDEXED BY by_id WHERE id = ?", [.blob(id)])
            if row.isEmpty, try isLostFromIndex(id) {
                throw StoreError(
                    .damaged,
                    "An index of the vault \(path) is damaged. Save or remove the item again, or restore a backup.")
            }
            found += row
        }
        return found
    }

    /// Returns how many rows it removed, or nil, having changed none, if a version is not the expected one.
    func apply(_ batch: [RowChange]) throws -> Int? {
        let stored: [SealedRow?] = try batch.map { try indexedColumns(of: $0.id) }
        guard zip(batch, stored).allSatisfy({ $0.expectedVersion == nil || $0.expectedVersion == $1?.version ?? 0 })
        else { return nil }
        var removed: Int = 0
        for (change, old) in zip(batch, stored) {
            try run("DELETE FROM staged WHERE source = ?", [.blob(change.id)])
            if let row = change.row {
                try write(row, over: old)
            } else if old != nil {
                try run("DELETE FROM records WHERE id = ?", [.blob(change.id)])
                removed += 1
            }
        }
        return removed
    }

    private func rows(_ filter: RowQuery.Filter, _ query: RowQuery) throws -> [SealedRow] {
        var (service, account, kind): (Value, Value, Value) = (.null, .null, .null)
        let sql: StaticString
        switch filter {
        case .service(let hash):
            service = .blob(hash)
            sql =
                "SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records WHERE service = ?2"
        case .account(let hash):
            account = .blob(hash)
            sql = """
                SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records
                WHERE account = ?3 AND (?5 = 0 OR kind >= ?5)
                """
        case .kind(4):
            // Only this kind has an index.
            kind = .integer(4)
            sql = "SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records WHERE kind = 4"
        case .kind(let number):
            kind = .integer(Int64(number))
            fallthrough
        case .all: sql = Self.page
        }
        let values: [Value] = [
            .integer(query.needsValues ? 1 : 0), service, account, kind, .integer(Int64(query.lowestKind)),
            .blob(query.after), .integer(Int64(query.limit ?? -1)),
        ]
        return try rows(query.limit == nil ? sql : Self.page, values)
    }

    private static let page: StaticString = """
        SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records INDEXED BY by_id
        WHERE id > ?6 AND (?2 IS NULL OR service = ?2) AND (?3 IS NULL OR account = ?3) AND (?4 IS NULL OR kind = ?4)
        ORDER BY id LIMIT ?7
        """

    private func indexedColumns(of id: [UInt8]) throws -> SealedRow? {
        let row: SealedRow? = try rows(
            "SELECT id, service, account, kind, version, x'', x'' FROM records INDEXED BY by_id WHERE id = ?",
            [.blob(id)]
        ).first
        guard row == nil, try isLostFromIndex(id) else { return row }
        try execute(script: "REINDEX records")
        return try indexedColumns(of: id)
    }

    private func write(_ row: SealedRow, over old: SealedRow?) throws {
        guard old?.service == row.service, old?.account == row.account, old?.kind == row.kind else {
            return try run("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", row.values)
        }
        // Leaving the indexed columns out makes the usual overwrite a commit of one page.
        try run(
            "UPDATE records SET version = ?, details = ?, value = ? WHERE id = ?",
            [.integer(row.version), .blob(row.details), .blob(row.value), .blob(row.id)])
    }

    /// Stages the rows that follow the last staged one. Those that changed behind it wait for ``swapInStaged(_:)``.
    func stageNext(limit: Int, _ transform: (SealedRow) throws -> SealedRow) throws -> WorkProgress {
        let next: [SealedRow] = try rows(
            "SELECT * FROM records WHERE id > (SELECT coalesce(max(source), x'') FROM staged) ORDER BY id LIMIT ?",
            [.integer(Int64(limit))])
        for row in next { try stage(row, transform) }
        return WorkProgress(
            completed: Int(try integer("SELECT count(*) FROM staged") ?? 0),
            total: Int(try integer("SELECT count(*) FROM records") ?? 0))
    }

    func swapInStaged(_ transform: (SealedRow) throws -> SealedRow) throws {
        let rest: [Int64] = try query("SELECT rowid FROM records WHERE id NOT IN (SELECT source FROM staged)") {
            $0.integer(0)
        }
        for number in rest {
            for row in try rows("SELECT * FROM records WHERE rowid = ?", [.integer(number)]) {
                try stage(row, transform)
            }
        }
        try run("DELETE FROM records")
        try run("INSERT INTO records SELECT id, service, account, kind, version, details, value FROM staged")
        try run("DELETE FROM staged")
    }

    private func stage(_ row: SealedRow, _ transform: (SealedRow) throws -> SealedRow) throws {
        try run("INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?, ?, ?)", try transform(row).values + [.blob(row.id)])
    }

    /// One flipped bit in an index would make a record look missing, so a second index must agree that it is.
    private func isLostFromIndex(_ id: [UInt8]) throws -> Bool {
        try integer("SELECT 1 FROM records INDEXED BY by_id_again WHERE id = ?", [.blob(id)]) != nil
    }

    private func rows(_ sql: StaticString, _ values: [Value]) throws -> [SealedRow] {
        try query(sql, values) {
            SealedRow(
                id: $0.blob(0), service: $0.blob(1), account: $0.blob(2), kind: Int(truncatingIfNeeded: $0.integer(3)),
                version: $0.integer(4), details: $0.blob(5), value: $0.blob(6))
        }
    }

    private var lostHeader: StoreError {
        StoreError(.damaged, "The key header of the vault \(path) is damaged. Restore a backup.")
    }
}

extension SealedRow {
    fileprivate var values: [Database.Value] {
        [
            .blob(id), .blob(service), .blob(account), .integer(Int64(kind)), .integer(version), .blob(details),
            .blob(value),
        ]
    }
}
#endif
