#if Vault
import Keyberth
import KeyberthSealing

/// The statements that read rows.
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

    /// The rows and the epoch, from one instant. It needs no transaction.
    func rows(_ query: RowQuery) throws -> RowSet {
        let set: RowSet? = try holdingFirstRow(of: "SELECT epoch FROM header") { header in
            var found: [SealedRow] = try query.filter.map { try rows($0, query) } ?? []
            let filtered: ArraySlice<SealedRow> = query.ids.isEmpty ? [] : found[...]
            for id in query.ids where !filtered.contains(where: { $0.id == id }) {
                found += try row(id, withValue: query.needsValues)
            }
            return RowSet(epoch: header.integer(0), rows: found)
        }
        guard let set else { throw lostHeader }
        return set
    }

    private func row(_ id: [UInt8], withValue: Bool) throws -> [SealedRow] {
        let row: [SealedRow] = try rows(
            "SELECT id, service, account, kind, version, details, iif(?, value, x'') FROM records INDEXED BY by_id WHERE id = ?",
            [.integer(withValue ? 1 : 0), .blob(id)])
        guard row.isEmpty, try isLostFromIndex(id) else { return row }
        throw StoreError(
            .damaged, "An index of the vault \(path) is damaged. Save or remove the item again, or restore a backup.")
    }

    private func rows(_ filter: RowQuery.Filter, _ query: RowQuery) throws -> [SealedRow] {
        let kinds: ClosedRange<Int> = query.kinds ?? Int.min...Int.max
        let (sql, key): (StaticString, Value)
        switch filter {
        case .account(let hash) where query.limit == nil && query.kinds != nil:
            key = .blob(hash)
            sql = """
                SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records
                WHERE account = ?2 AND kind BETWEEN ?3 AND ?4
                """
        case .account(let hash):
            key = .blob(hash)
            sql = """
                SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records
                WHERE account = ?2 AND +id > ?5 ORDER BY +id LIMIT ?6
                """
        case .service(let hash):
            key = .blob(hash)
            sql = """
                SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records
                WHERE service = ?2 AND +id > ?5 ORDER BY +id LIMIT ?6
                """
        case .kind(4):
            key = .integer(4)
            sql = """
                SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records
                WHERE kind = 4 AND +id > ?5 ORDER BY +id LIMIT ?6
                """
        case .kind(let kind) where VaultSchema.indexedKinds.contains(kind):
            key = .integer(Int64(kind))
            sql = """
                SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records
                WHERE kind = ?2 AND kind IN (0, 1, 256, 257) AND id > ?5 ORDER BY id LIMIT ?6
                """
        case .kind(let kind): return try walk(kind...kind, query)
        case .all: return try walk(kinds, query)
        }
        return try rows(sql, values(key, kinds, query))
    }

    private func walk(_ kinds: ClosedRange<Int>, _ query: RowQuery) throws -> [SealedRow] {
        // A damaged kind may be of any type, so it is compared only if that was asked.
        try rows(
            """
            SELECT id, service, account, kind, version, details, iif(?1, value, x'') FROM records INDEXED BY by_id
            WHERE id > ?5 AND (?2 OR kind BETWEEN ?3 AND ?4) ORDER BY id LIMIT ?6
            """, values(.integer(kinds.lowerBound == .min ? 1 : 0), kinds, query))
    }

    private func values(_ key: Value, _ kinds: ClosedRange<Int>, _ query: RowQuery) -> [Value] {
        [
            .integer(query.needsValues ? 1 : 0), key, .integer(Int64(kinds.lowerBound)),
            .integer(Int64(kinds.upperBound)),
            .blob(query.after), .integer(Int64(query.limit ?? -1)),
        ]
    }

    /// One flipped bit in an index would make a record look missing, so a second index must agree that it is.
    func isLostFromIndex(_ id: [UInt8]) throws -> Bool {
        try integer("SELECT 1 FROM records INDEXED BY by_id_again WHERE id = ?", [.blob(id)]) != nil
    }

    func rows(_ sql: StaticString, _ values: [Value]) throws -> [SealedRow] {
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
    var values: [Database.Value] {
        [
            .blob(id), .blob(service), .blob(account), .integer(Int64(kind)), .integer(version), .blob(details),
            .blob(value),
        ]
    }
}
#endif
