#if Sodium
import Keyberth

/// Finds rows by name. It keeps the cache true, and starts over when a rekey has replaced the keys.
struct RowTable: Sendable {
    /// A query's rows, with the keys they are sealed under and the account's version from before it ran.
    struct Answer {
        let rows: [SealedRow]
        let keyset: Keyset
        let hash: [UInt8]
        let version: UInt64?
    }

    let keeper: KeyKeeper
    let check: AnswerCheck
    private let cache: RowCache?

    init(keeper: KeyKeeper) {
        self.keeper = keeper
        check = AnswerCheck(
            storage: keeper.storage, group: keeper.group, isSharedGroup: keeper.source.context.isSharedGroup)
        cache = keeper.versions.map(RowCache.init)
    }

    func find(_ id: SecretID) async throws -> FoundRow {
        if let found = cache?.rows(of: id.account)?[service: id.service] { return found }
        let query: (Keyset, [UInt8]) -> RowQuery = { keyset, _ in RowQuery(ids: [keyset.rowID(id)], needsValues: true) }
        guard let answer = try await ask(about: id.account, query) else { return .absent }
        let found: FoundRow = try answer.rows.first.map { try FoundRow($0, keyset: answer.keyset) } ?? .absent
        if case .absent = found {
            // These are nearly always absent, and are only ever read beside another row.
            if id == .journal(.store) || id.isPause {
                try await check.beforeWriting(with: answer.keyset)
            } else if id.isBrowserSession {
                // Anyone can send unknown ids, so they must not crowd the cache either.
                try await check.beforeCallingManyMissing(with: answer.keyset)
                return .absent
            } else {
                try await check.beforeCallingMissing(with: answer.keyset)
            }
        }
        remember([(id.service, found)], of: id.account, from: answer)
        return found
    }

    /// A browser session's row, and an entry from the same instant or later.
    func find(_ id: SecretID, andEntryOf account: AccountID) async throws -> (FoundRow, entry: FoundRow) {
        if cache != nil { return (try await find(id), try await find(.journal(account))) }
        var ids: [[UInt8]] = []
        let answer: Answer? = try await ask { keyset in
            ids = [keyset.rowID(id), keyset.rowID(.journal(account))]
            return RowQuery(ids: ids, needsValues: true)
        }
        guard let answer else { return (.absent, .absent) }
        let found: [FoundRow] = try ids.map { id in
            try answer.rows.first { $0.id == id }.map { try FoundRow($0, keyset: answer.keyset) } ?? .absent
        }
        if case .absent = found[0] { try await check.beforeCallingManyMissing(with: answer.keyset) }
        return (found[0], found[1])
    }

    /// The account's row that `choose` names for its journal entry and that of `other`, in one query at most.
    /// Nil if it names none, or if anything is missing or damaged.
    func find(
        afterEntriesOf account: AccountID, and other: AccountID, choose: (JournalEntry?, JournalEntry?) -> SecretID?
    ) async throws -> OpenRow? {
        var second: FoundRow? = cache == nil ? nil : try await find(.journal(other))

        func chosen(from rows: RowCache.Rows?) -> OpenRow? {
            guard let entry = rows?[service: SecretID.journalService], let id = choose(entry.entry, second?.entry),
                case .row(let row) = rows?[service: id.service]
            else { return nil }
            return row
        }

        if let row = chosen(from: cache?.rows(of: account.description)) { return row }
        var ids: [[UInt8]] = []
        let query: (Keyset, [UInt8]) -> RowQuery = { keyset, hash in
            ids = cache == nil ? [keyset.rowID(.journal(other))] : []
            return RowQuery(ids: ids, filter: .account(hash), kinds: RowKind.accounts, needsValues: true)
        }
        guard let answer = try await ask(about: account.description, query) else { return nil }
        var rows: RowCache.Rows = []
        for row in answer.rows {
            if ids.contains(row.id) {
                second = try FoundRow(row, keyset: answer.keyset)
            } else if RowKind.accounts.contains(row.kind) {
                guard let open = try OpenRow(row, keyset: answer.keyset), open.id.account == account.description
                else { return nil }
                rows.append((open.id.service, try FoundRow(open)))
            }
        }
        remember(rows, of: account.description, from: answer)
        return chosen(from: rows)
    }

    /// The intact rows among these, without values.
    func open(_ ids: [SecretID]) async throws -> [OpenRow] {
        guard !ids.isEmpty, let answer = try await ask({ RowQuery(ids: ids.map($0.rowID)) }) else { return [] }
        return try answer.rows.compactMap { try OpenRow($0, keyset: answer.keyset) }
    }

    /// The row that a write replaces, if it can be had. A write must be able to mend any damage.
    func peek(_ id: SecretID) async throws -> OpenRow? {
        if let found = cache?.rows(of: id.account)?[service: id.service] {
            return if case .row(let row) = found { row } else { nil }
        }
        do { return try await open([id]).first } catch let error as StoreError where error.code == .damaged {
            return nil
        }
    }

    /// The intact rows that a filter takes, without values.
    func list(checkingAbsence: Bool = true, _ filter: (Keyset) -> RowQuery.Filter) async throws -> [OpenRow] {
        var found: [OpenRow] = []
        try await scan(
            withValues: false, filter, restart: { found = [] },
            visit: { row, keyset in
                guard let open = try OpenRow(row, keyset: keyset) else { return }
                try check.confirm(open, belongsTo: filter(keyset))
                found.append(open)
            })
        if found.isEmpty, checkingAbsence, let keyset = try await keeper.keyset() {
            try await check.beforeCallingMissing(with: keyset)
        }
        return found
    }

    /// Visits the rows that a filter takes, or else every row, a page at a time. A rekey meanwhile makes it `restart`.
    func scan(
        withValues: Bool, _ filter: (Keyset) -> RowQuery.Filter = { _ in .all }, isPaged: Bool = false,
        restart: () -> Void,
        visit: (SealedRow, Keyset) async throws -> Void
    ) async throws {
        var last: (id: [UInt8], epoch: Int64)?
        var limit: Int?
        let query: (Keyset, [UInt8]) -> RowQuery = { keyset, _ in
            let filter: RowQuery.Filter = filter(keyset)
            let isAll: Bool = if case .all = filter { true } else { false }
            if isAll || isPaged { limit = withValues ? 64 : 2000 }
            let after: [UInt8] = last?.epoch == keyset.epoch ? last?.id ?? [] : []
            return RowQuery(filter: filter, limit: limit, after: after, needsValues: withValues)
        }
        while let answer = try await ask(about: nil, query) {
            if last?.epoch != answer.keyset.epoch { restart() }
            for row in answer.rows { try await visit(row, answer.keyset) }
            guard answer.rows.count == limit, let row = answer.rows.last else { return }
            last = (row.id, answer.keyset.epoch)
        }
    }

    /// Returns nil if the store has not been made.
    func ask(_ query: (Keyset) -> RowQuery) async throws -> Answer? {
        try await ask(about: nil) { keyset, _ in query(keyset) }
    }

    private func ask(about account: String?, _ query: (Keyset, [UInt8]) -> RowQuery) async throws -> Answer? {
        var known: Keyset? = try await keeper.keyset()
        while let keyset = known {
            let hash: [UInt8]? = account.map { keyset.hash(account: $0) }
            let version: UInt64? = hash.flatMap { keeper.versions?.version(ofAccount: $0) }
            let asked: RowQuery = query(keyset, hash ?? [])
            let result: RowSet = try await keeper.storage.rows(asked)
            if result.epoch == keyset.epoch {
                try check.confirm(result.rows, answer: asked)
                return Answer(rows: result.rows, keyset: keyset, hash: hash ?? [], version: version)
            }
            known = try await keeper.reload()
        }
        return nil
    }

    private func remember(_ rows: RowCache.Rows, of account: String, from answer: Answer) {
        if let version = answer.version { cache?.remember(rows, of: account, hash: answer.hash, version: version) }
    }
}
#endif
