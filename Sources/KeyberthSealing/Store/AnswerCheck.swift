#if Sodium
import Keyberth
import KeyberthSystem

/// Checks that the storage answered what it was asked. A seal only proves that a row is some record of these keys.
struct AnswerCheck: Sendable {
    /// So many unreadable rows, and no other, are not this store's.
    private static let sampleSize: Int = 64

    let storage: any SealedStorage
    let group: String
    let isSharedGroup: Bool

    /// Throws if a look-up by id brought another row.
    func confirm(_ rows: [SealedRow], answer query: RowQuery) throws {
        guard query.filter == nil else { return }
        let isRight: Bool =
            query.ids.count == 1
            ? rows.allSatisfy { $0.id == query.ids[0] } : Set(query.ids).isSuperset(of: rows.map(\.id))
        if !isRight { throw wrongRow }
    }

    /// Throws if the row's sealed names are not the ones that it was found by.
    func confirm(_ row: OpenRow, belongsTo filter: RowQuery.Filter) throws {
        switch filter {
        case .account(let hash) where row.keyset.hash(account: row.id.account) != hash: throw wrongRow
        case .service(let hash) where row.keyset.hash(service: row.id.service) != hash: throw wrongRow
        default: return
        }
    }

    /// Throws if the rows are another store's. Their ids are hashed under other keys, so every look-up finds nothing.
    func beforeCallingMissing(with keyset: Keyset) async throws {
        if try await countForeignRows(keyset) > 0 { throw foreignRows }
    }

    /// The same, at most once a second.
    func beforeCallingManyMissing(with keyset: Keyset) async throws {
        guard keyset.ownRowsSeenUntil.withLock({ $0?.hasPassed ?? true }) else { return }
        try await beforeCallingMissing(with: keyset)
        keyset.ownRowsSeenUntil.withLock { $0 = Deadline(after: .seconds(1)) }
    }

    /// The same, once for each set of keys. A single row may just be damaged, and must stay replaceable.
    func beforeWriting(with keyset: Keyset) async throws {
        guard !keyset.hasOwnRows.load(ordering: .relaxed) else { return }
        if try await countForeignRows(keyset) > 1 { throw foreignRows }
    }

    /// Zero if any of the first rows is this store's. The very first nearly always settles it.
    private func countForeignRows(_ keyset: Keyset) async throws -> Int {
        var count: Int = 0
        for limit in [1, Self.sampleSize] {
            let sample: RowSet = try await storage.rows(RowQuery(filter: .all, limit: limit))
            // A rekey or an erasure came after the answer that is being checked.
            guard sample.epoch == keyset.epoch else { return 0 }
            count = try sample.rows.contains { try isOwn($0, keyset) } ? 0 : sample.rows.count
            if count == 0 { break }
        }
        keyset.hasOwnRows.store(count == 0, ordering: .relaxed)
        return count
    }

    /// A damaged row of the store's own is known by the keyed hash of a usual service.
    private func isOwn(_ row: SealedRow, _ keyset: Keyset) throws -> Bool {
        let services: [String] = [SecretID.journalService, group, SecretID.snapshotService, SecretID.browserService]
        return try services.contains { keyset.hash(service: $0) == row.service } || OpenRow(row, keyset: keyset) != nil
    }

    private var wrongRow: StoreError {
        StoreError(
            .damaged,
            "Another record than the one asked for came from \(storage.name). "
                + "Rebuild its indexes, or restore a backup.")
    }

    private var foreignRows: StoreError {
        StoreError(
            .damaged,
            "No record of \(Text.quoted(group)) in \(storage.name) fits its keys: they are damaged, or another app's. "
                + "Restore a backup\(isSharedGroup ? "" : ", or give up all of the app's data and protected files with `keyberth erase --yes`")."
        )
    }
}
#endif
