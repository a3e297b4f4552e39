/// Makes the target equal to a frozen source, pass after pass, until one pass finds nothing to change.
/// That last pass has read every record from both stores, and is the verification.
struct Mirroring: Sendable {
    /// A write that began before the freeze may land during a pass, so a third can be needed.
    private static let passLimit: Int = 6
    /// How long a refresh that is under way may take, beyond the store's own time-out.
    private static let refreshTimeout: Duration = .seconds(60)

    let source: SessionStorage
    let admission: Admission
    let ticket: MigrationTicket
    let progress: @Sendable (MigrationStage, WorkProgress) -> Void

    private var target: SessionStorage { admission.target }

    func run() async throws {
        let (accounts, _, items): (Int, Int, Int) = try await source.inventory.count()
        _ = try await pass(.copying, total: accounts + items)
        for _ in 1..<Self.passLimit where try await !pass(.verifying, total: accounts + items) { return }
        throw StoreError(
            .conflict,
            "The target does not give back what was written to it, so the source stays in use. "
                + "Check the target with `keyberth doctor`, and that nothing else writes to it.")
    }

    /// Returns whether it changed anything.
    private func pass(_ stage: MigrationStage, total: Int) async throws -> Bool {
        let tally: Tally = Tally(stage, total: total, progress)
        let width: Int = min(source.inventory.width, target.inventory.width)
        var hasChanged: Bool = false

        func mirrorEach<Name: Sendable>(_ names: [Name], _ body: @escaping @Sendable (Name) async throws -> Bool)
            async throws
        {
            if try await names.concurrentMap(width: width, body).contains(true) { hasChanged = true }
        }

        // What only the target has goes first, while a first pass still finds it empty.
        try await target.inventory.forEachAccountPage { page in
            try await mirrorEach(page.map(\.account)) {
                try await source.journal.entry(for: $0) == nil ? try await mirror($0) : false
            }
        }
        try await target.inventory.forEachItemPage { page in
            try await mirrorEach(page.map(\.id).filter { !ticket.isResident($0) }) {
                try await source.store.details(of: $0) == nil ? try await mirror($0) : false
            }
        }
        try await source.inventory.forEachAccountPage { page in
            try await mirrorEach(page.map(\.account)) { name in try await tally.counting { try await mirror(name) } }
        }
        try await source.inventory.forEachItemPage { page in
            try await mirrorEach(page.map(\.id)) { name in try await tally.counting { try await mirror(name) } }
        }
        return hasChanged
    }

    private func mirror(_ account: AccountID) async throws -> Bool {
        let seen: JournalEntry? = try await source.journal.entry(for: account)
        let generations: [Generation] = [seen?.current].compactMap { $0 } + (seen?.ended.map(\.generation) ?? [])
        return try await holding(generations.flatMap { [$0.workLock, $0.saveLock] }[...]) {
            let entry: JournalEntry? = try await source.journal.entry(for: account)
            let records: Set<SecretID> = try await records(of: account, in: source)
            var hasChanged: Bool = entry != seen
            for id in records.union(try await self.records(of: account, in: target)) where try await mirror(id) {
                hasChanged = true
            }
            let old: JournalEntry? = try await target.journal.entry(for: account)
            var new: JournalEntry? = entry
            if old?.isFinished == true, entry == nil, records.isEmpty { new = old }
            if old?.isExported == true { new?.markExported() }
            guard new != old else { return hasChanged }
            _ = try await target.journal.replace(old, with: new, for: account)
            return true
        }
    }

    private func mirror(_ id: SecretID) async throws -> Bool {
        var wanted: (value: Secret, details: SecretDetails)?
        if let stored = try await source.store.intact(id) {
            let details: SecretDetails? =
                id.isReserved
                ? try admission.requiredDetails(of: id, stored.details)
                : try? admission.details(of: id, stored.details).get()
            wanted = details.map { (stored.value, $0) }
        }
        do {
            let copy: StoredSecret? = try await target.store.read(id).get()
            if copy?.value == wanted?.value, copy?.details == wanted?.details { return false }
        } catch let error as StoreError where error.code == .damaged {
            // A damaged copy is replaced like any other that differs.
        }
        if let wanted {
            try await target.store.write(wanted.value, to: id, details: wanted.details, expecting: nil)
        } else {
            try await target.store.remove(id, expecting: nil)
        }
        return true
    }

    private func records(of account: AccountID, in storage: SessionStorage) async throws -> Set<SecretID> {
        Set(try await storage.store.list(service: nil, account: account.description).map(\.id))
            .filter { $0.generation != nil }
    }

    private func holding(_ names: ArraySlice<String>, _ body: () async throws -> Bool) async throws -> Bool {
        guard let name = names.first else { return try await body() }
        return try await source.journal.withLock(
            name, waiting: source.timeout + Self.refreshTimeout, for: "a refresh or a save to finish"
        ) { try await holding(names.dropFirst(), body) }
    }
}
