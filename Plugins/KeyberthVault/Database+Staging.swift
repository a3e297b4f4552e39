#if Vault
import Keyberth
import KeyberthSealing

/// A rekey's queries. The caller provides the transaction.
extension Database {
    /// Stages the rows that follow the last staged one, and returns their number.
    /// Those that changed behind it wait for ``swapInStaged(_:)``.
    func stageNext(limit: Int, _ transform: (SealedRow) throws -> SealedRow) throws -> Int {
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

    private func stage(_ row: SealedRow, _ transform: (SealedRow) throws -> SealedRow) throws {
        try run("INSERT INTO staged VALUES (?, ?, ?, ?, ?, ?, ?, ?)", try transform(row).values + [.blob(row.id)])
    }
}
#endif
