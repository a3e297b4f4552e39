extension Migration {
    /// Refuses a migration that cannot succeed. Returns the target's items that are its own, and stay.
    func checkBeforeStarting(_ admission: Admission) async throws -> [SecretID] {
        try await source.storage.inventory.forEachPage(of: .journaled) { page in
            for record in page { try admission.requiredDetails(of: record.id, record.details) }
        }
        try await source.storage.inventory.forEachItemPage { page in
            for key in page where key.id.isReserved { try admission.requiredDetails(of: key.id, key.details) }
        }
        try await source.storage.inventory.forEachBrowserPage { page in
            for record in page where record.id.isBrowserSession {
                try admission.requiredDetails(of: record.id, record.details)
            }
        }
        try await checkNothingIsMisfiled()
        try await checkNoMarkWouldBeLost()
        try await checkSharedGroups()
        // Snapshots move last. A store of theirs that does not open should stop the migration now.
        for stores in [source, target] where source.snapshotLocation != target.snapshotLocation {
            _ = try await stores.snapshots.widgets(after: nil, limit: 1)
        }
        let name: BackendSettings = target.configuration.sessions
        // A sign-in that once failed there may have left work, which would count as content.
        await LocalCleanup(target.storage).finishAccounts()
        let (own, items): ([SecretID], Int) = try await itemsInTarget()
        switch try await target.storage.fence.state(ifDamaged: nil) {
        case .incoming:
            let earlier: MigrationTicket? = try await MigrationTicket(in: target, as: .target)
            return own.filter { earlier?.isResident($0) == true }
        case .moved:
            guard try await MigrationTicket(in: target, as: .source) == nil else {
                throw StoreError(.migrated, "A migration out of \(name) is unfinished. Run that one again first.")
            }
            try await checkNoUnlistedItemIsInTheWay()
            return own
        case nil, .frozen:
            var accounts: Int = 0
            try await target.storage.inventory.forEachAccountPage {
                accounts += $0.count { $0.entry?.isFinished != true }
            }
            try await target.storage.inventory.forEachBrowserPage { accounts += $0.count(where: \.id.isBrowserSession) }
            if accounts == 0, items == 0 {
                try await checkNoUnlistedItemIsInTheWay()
                return own
            }
            throw StoreError(
                .conflict,
                "The target \(name) is not empty (accounts: \(accounts), items: \(items)), so nothing was moved. "
                    + "Choose an empty one, or merge with `keyberth export --include-device-only` and `keyberth import`."
            )
        }
    }

    /// A keyring's listing leaves out other programs' items, but a write under the same name replaces one.
    private func checkNoUnlistedItemIsInTheWay() async throws {
        guard target.storage.indexed == nil else { return }
        var listed: Set<SecretID> = []
        try await target.storage.inventory.forEachItemPage { listed.formUnion($0.map(\.id)) }
        try await source.storage.inventory.forEachItemPage { page in
            for id in page.map(\.id) where !listed.contains(id) {
                guard try await target.storage.store.details(of: id) != nil else { continue }
                throw StoreError(
                    .conflict,
                    "The target \(target.configuration.sessions) has another program's item named "
                        + "\(Text.quoted(id.description)), so nothing was moved. Remove or rename one of the two.")
            }
        }
    }

    /// Such a record would stay behind, and a migration back would undo its removal in the target.
    private func checkNothingIsMisfiled() async throws {
        var count: Int = 0
        for case let store as any NamelessCountingStore in copiedStores.map(\.store) {
            count += try await store.countUnlistedRecords().misfiled
        }
        guard count > 0 else { return }
        throw StoreError(
            .damaged,
            "Damage hides records from listings (\(count)), so nothing was moved. Run `keyberth rekey`, which mends "
                + "them, and migrate again.")
    }

    /// A damaged entry moves only if a record names its account. Any other may be a sign-out mark, without which an
    /// import could bring the session back.
    private func checkNoMarkWouldBeLost() async throws {
        guard let journal = source.storage.journal as? any NamelessCountingJournal else { return }
        var nameless: Int = try await journal.countNamelessEntries()
        guard nameless > 0 else { return }
        var named: Set<AccountID> = [.store]
        try await source.storage.inventory.forEachAccountPage { page in
            named.formUnion(page.filter { $0.entry == nil }.map(\.account))
        }
        for account in named where try await journal.entry(for: account)?.isDamaged == true {
            nameless -= 1
        }
        guard nameless > 0 else { return }
        throw StoreError(
            .damaged,
            "A journal entry is damaged, and may be a sign-out, so nothing was moved. `keyberth doctor` says how to "
                + "mend it, or to leave it behind.")
    }

    /// The target's items that the source lacks, and the number of all that the source has or could have had.
    private func itemsInTarget() async throws -> (own: [SecretID], possibleCopies: Int) {
        var (own, count): ([SecretID], Int) = ([], 0)
        try await target.storage.inventory.forEachItemPage { page in
            for item in page {
                let isInSource: Bool = try await source.storage.store.details(of: item.id) != nil
                if !isInSource { own.append(item.id) }
                if isInSource || (try? source.storage.store.capabilities.check(item.details)) != nil { count += 1 }
            }
        }
        return (own, count)
    }
}
