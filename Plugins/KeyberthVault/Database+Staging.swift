#if Vault
import Keyberth
import KeyberthSealing

/// A rekey's queries. The caller provides the transaction.
extension Database {
    /// Stages the rows that follow the last staged one, and returns their number.
    /// Those that changed behind it wait for ``swapInStaged(_:)``.
    func stageNext(limit: Int, _ transform: (SealedRow) throws -> SealedRow) throws -> Int {
        if try integer("SELECT 1 FROM staged LIMIT 1") == nil { try mendIDs() }
        let next: [SealedRow] = try rows(
            "SELECT * FROM records WHERE id > (SELECT coalesce(max(source), x'') FROM staged) ORDER BY id LIMIT ?",
            [.integer(Int64(limit))])
        for row in next { try stage(row, transform) }
        return next.count
    }

    /// It goes through both tables' indexes.
    func stagingProgress() throws -> WorkProgress {
        WorkProgress(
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
        // With ROLLBACK, SQLite keeps no copy in memory of the pages that this statement changes.
        try run(
            "INSERT OR ROLLBACK INTO records SELECT id, service, account, kind, version, details, value FROM staged")
        try run("DELETE FROM staged")
    }

    /// An id is stored three times, and SQLite gives whichever copy is at hand. A rekey that met a damaged one would
    /// take the record for nameless, and discard it. So two copies that agree mend the third.
    private func mendIDs() throws {
        let doubtful: [Int64] = try query(
            """
            SELECT rowid FROM records AS own NOT INDEXED
            WHERE NOT EXISTS (SELECT 1 FROM records INDEXED BY by_id WHERE id = own.id AND +rowid = own.rowid)
                OR NOT EXISTS (SELECT 1 FROM records INDEXED BY by_id_again WHERE id = own.id AND +rowid = own.rowid)
            """
        ) { $0.integer(0) }
        if doubtful.isEmpty { return }
        var outvoted: [(number: Int64, id: [UInt8])] = []
        for number in doubtful {
            outvoted += try query(
                """
                SELECT id FROM records INDEXED BY by_id WHERE +rowid = ?1
                INTERSECT SELECT id FROM records INDEXED BY by_id_again WHERE +rowid = ?1
                """, [.integer(number)]
            ) { (number, $0.blob(0)) }
        }
        try run("REINDEX records")
        for (number, id) in outvoted {
            try run("UPDATE records SET id = ? WHERE rowid = ?", [.blob(id), .integer(number)])
        }
    }

    private func stage(_ row: SealedRow, _ transform: (SealedRow) throws -> SealedRow) throws {
        try run("INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?, ?, ?)", try transform(row).values + [.blob(row.id)])
    }
}
#endif
