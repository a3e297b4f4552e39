#if Sodium
import Keyberth

/// Finds and changes rows by name. It keeps the cache true, and starts over when a rekey has replaced the keys.
struct RowTable: Sendable {
    /// A query's rows, with the keys they are sealed under and the stamp from before it ran.
    private struct Answer {
        let rows: [SealedRow]
        let keyset: Keyset
        let hash: [UInt8]
        let stamp: ChangeStamp?
    }

    private let keeper: KeyKeeper
    private let storage: any SealedStorage
    let check: AnswerCheck
    let cache: RowCache?

    init(keeper: KeyKeeper, isCached: Bool) {
        self.keeper = keeper
        storage = keeper.storage
        check = AnswerCheck(storage: keeper.storage, group: keeper.group)
        cache = isCached ? RowCache(keeper.storage) : nil
    }

    func find(_ id: SecretID) async throws -> FoundRow {
        if let found = cache?.row(id) { return found }
        guard let answer = try await ask(about: id.account, { keyset, _ in .one(id: keyset.rowID(id)) }) else {
            return .absent
        }
        let found: FoundRow = try answer.rows.first.map { try Self.open($0, keyset: answer.keyset) } ?? .absent
        if case .absent = found {
            // Every write asks for the fence, which is nearly always absent, and then for what it is really after.
            if id == .journal(.store) {
                try await check.beforeWriting(with: answer.keyset)
            } else {
                try await check.beforeCallingMissing(with: answer.keyset)
            }
        }
        remember([(id.service, found)], of: id.account, from: answer)
        return found
    }

    /// The record that the account's entry names, if the entry is settled and the store is not fenced.
    func settledSession(of account: AccountID) async throws -> (Generation, OpenRow)? {
        if let cache {
            guard case .absent = try await find(.journal(.store)) else { return nil }
            if let settled = cache.settledSession(of: account) { return settled }
        }
        let selection: (Keyset, [UInt8]) -> RowSelection = { .sessions(account: $1, fence: $0.fenceID) }
        guard let answer = try await ask(about: account.description, selection) else { return nil }
        var entry: (entry: JournalEntry, found: FoundRow)?
        var records: [OpenRow] = []
        for row in answer.rows {
            guard row.id != answer.keyset.fenceID, let open = try OpenRow(row, keyset: answer.keyset),
                open.id.account == account.description
            else { return nil }
            if case .journal(let read, let version) = try FoundRow(open) {
                entry = (read, .journal(read, version: version))
            } else {
                records.append(open)
            }
        }
        guard let (entry, found) = entry, entry.isSettled, let generation = entry.current,
            let record = records.first(where: { [service = SecretID.sessionService(generation)] in
                $0.id.service == service
            })
        else { return nil }
        remember(
            [(SecretID.journalService, found), (record.id.service, .row(record))], of: account.description, from: answer
        )
        return (generation, record)
    }

    /// The intact rows of a selection, without values. With no selection, all of them.
    func list(_ selection: (Keyset) -> RowSelection?) async throws -> [OpenRow] {
        var found: [OpenRow] = []
        try await scan(
            withValues: false, selection, restart: { found = [] },
            visit: { row, keyset in
                guard let open = try OpenRow(row, keyset: keyset) else { return }
                try check.confirm(open, belongsTo: selection(keyset))
                found.append(open)
            })
        if found.isEmpty, let keyset = try await keeper.keyset() { try await check.beforeCallingMissing(with: keyset) }
        return found
    }

    /// Visits the rows of a selection, or else every row, a page at a time. A rekey meanwhile makes it `restart`.
    func scan(
        withValues: Bool, _ selection: (Keyset) -> RowSelection? = { _ in nil }, restart: () -> Void,
        visit: (SealedRow, Keyset) async throws -> Void
    ) async throws {
        let limit: Int = withValues ? 64 : 2000
        var last: (id: [UInt8], epoch: Int64)?
        var isPaged: Bool = false
        while let answer = try await ask(
            about: nil,
            { keyset, _ in
                if let chosen = selection(keyset) { return chosen }
                isPaged = true
                return .page(
                    after: last?.epoch == keyset.epoch ? last?.id ?? [] : [], limit: limit, withValues: withValues)
            })
        {
            if last?.epoch != answer.keyset.epoch { restart() }
            for row in answer.rows { try await visit(row, answer.keyset) }
            guard isPaged, answer.rows.count == limit, let row = answer.rows.last else { return }
            last = (row.id, answer.keyset.epoch)
        }
    }

    /// Stores the row that `seal` makes. Returns false if its version is not the expected one.
    func write(
        _ id: SecretID, kind: SealedRow.Kind, expecting expected: Int64?, hidesSnapshots: Bool = false,
        seal: (Keyset) async throws -> (SealedRow, FoundRow)
    ) async throws -> Bool {
        while true {
            let keyset: Keyset = try await keeper.keysetForWriting()
            let (row, found): (SealedRow, FoundRow)
            do {
                (row, found) = try await seal(keyset)
            } catch let error as StoreError where cache == nil && error.code == .beforeFirstUnlock {
                // With no stamp to tell of a rekey, keys that are merely out of date would look locked.
                if try await keeper.reload()?.epoch == keyset.epoch { throw error }
                continue
            }
            let change: RowChange = RowChange(
                id: row.id, account: row.account, kind: kind, row: row, expected: expected,
                hidesSnapshots: hidesSnapshots)
            if let isApplied = try await apply(change, to: id, leaving: found, keyset: keyset) { return isApplied }
        }
    }

    /// Returns false if the row's version is not the expected one.
    func remove(_ id: SecretID, kind: SealedRow.Kind, expecting expected: Int64?) async throws -> Bool {
        while let keyset = try await keeper.keyset() {
            let change: RowChange = RowChange(
                id: keyset.rowID(id), account: keyset.hash(account: id.account), kind: kind, row: nil,
                expected: expected)
            if let isApplied = try await apply(change, to: id, leaving: .absent, keyset: keyset) { return isApplied }
        }
        return expected == nil || expected == 0
    }

    /// Returns nil if the keys were out of date.
    private func apply(_ change: RowChange, to id: SecretID, leaving found: FoundRow, keyset: Keyset) async throws
        -> Bool?
    {
        switch try await storage.apply(change, epoch: keyset.epoch) {
        case .applied(let stamps):
            if let stamps {
                cache?.remember(
                    [(id.service, found)], of: id.account, hash: change.account, keyset: keyset, stamp: stamps.after,
                    previous: stamps.before)
            }
            return true
        case .conflict: return false
        case .staleEpoch:
            try await keeper.reload()
            return nil
        }
    }

    /// Returns nil if the store has not been made.
    private func ask(about account: String?, _ selection: (Keyset, [UInt8]) -> RowSelection) async throws -> Answer? {
        var known: Keyset? = try await keeper.keyset()
        while let keyset = known {
            let hash: [UInt8] = account.map { keyset.hash(account: $0) } ?? []
            let stamp: ChangeStamp? = storage.changeStamp(forAccount: hash)
            let asked: RowSelection = selection(keyset, hash)
            let result: RowSet = try await storage.rows(asked)
            if result.epoch == keyset.epoch {
                try check.confirm(result.rows, answer: asked)
                return Answer(rows: result.rows, keyset: keyset, hash: hash, stamp: stamp)
            }
            known = try await keeper.reload()
        }
        return nil
    }

    private func remember(_ rows: [(service: String, found: FoundRow)], of account: String, from answer: Answer) {
        if let stamp = answer.stamp {
            cache?.remember(rows, of: account, hash: answer.hash, keyset: answer.keyset, stamp: stamp, previous: stamp)
        }
    }

    private static func open(_ row: SealedRow, keyset: Keyset) throws -> FoundRow {
        try OpenRow(row, keyset: keyset).map(FoundRow.init) ?? .damaged(version: row.version)
    }
}
#endif
