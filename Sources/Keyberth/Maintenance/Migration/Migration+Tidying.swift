/// What follows the switch. Each step can be repeated, and none touches a session or an item in the target.
extension Migration {
    func tidyUp(with ticket: MigrationTicket, _ report: inout MigrationReport) async throws {
        let admission: Admission = Admission(target: target.storage, includesDeviceOnly: ticket.includesDeviceOnly)
        // The target may have been migrated in its turn before this run came to finish.
        if try await target.storage.fence.state() == nil {
            try await target.backendRecord.write()
            try await moveSnapshots(&report)
        }
        try await emptySource(admission, &report)
        try await MigrationTicket.remove(from: source, as: .source)
        if let place = try await ticket.place(in: target) { try await MigrationTicket.remove(from: target, as: place) }
        await LocalCleanup(target.storage).finishAll()
    }

    private func emptySource(_ admission: Admission, _ report: inout MigrationReport) async throws {
        let inventory: Inventory = source.storage.inventory
        let (accounts, _, items): (Int, Int, Int) = try await inventory.count()
        let tally: Tally = Tally(.deleting, total: accounts + items, progress)
        for (place, store) in copiedStores { report.skipped += try await store.namelessRecords(place) }
        try await inventory.forEachAccountPage { page in
            // Writes share commits, but each read that runs at once takes a thread and a connection with its cache.
            let found: [(outcome: Result<Bool, Left>, account: AccountID, records: [SecretID])] =
                try await page.concurrentMap(
                    width: min(inventory.width, 2)
                ) { (try await arrival(of: $0), $0.account, try await records(of: $0.account)) }
            _ = try await found.concurrentMap(width: inventory.width) { _, account, records in
                try await tally.counting {
                    _ = try await source.storage.apply(
                        records.map { .remove($0) } + [.transition(account, { $0 = .empty })])
                }
            }
            let outcomes: [Result<Bool, Left>] = found.map(\.outcome)
            report.sessions += outcomes.count { (try? $0.get()) == true }
            for case .failure(let left) in outcomes { report.skipped.append(left.item) }
        }
        try await inventory.forEachItemPage { page in
            let skipped: [SkippedItem?] = try await page.concurrentMap(width: inventory.width) { item in
                try await tally.counting { try await remove(item.id, admission) }
            }
            report.items += skipped.count { $0 == nil }
            report.skipped += skipped.compactMap { $0 }
        }
        try await inventory.forEachBrowserPage { page in
            let areIntact: [Bool] = try await page.concurrentMap(width: 128) { [store = source.storage.store] record in
                let isIntact: Bool = try await store.intact(record.id) != nil
                try await store.remove(record.id, expecting: nil)
                return isIntact
            }
            for (record, isIntact) in zip(page, areIntact) where record.id.isBrowserSession {
                if isIntact {
                    report.browserSessions += 1
                } else {
                    report.skipped.append(SkippedItem(record.id, because: "It was damaged, and is signed out now."))
                }
            }
        }
        // A keyring that locked meanwhile only promises to remove them.
        try await Locking(source).requireUnlocked()
    }

    private struct Left: Error {
        let item: SkippedItem
    }

    /// Whether the account's session is in the target.
    private func arrival(of listing: AccountListing) async throws -> Result<Bool, Left> {
        let account: AccountID = listing.account
        var outcome: Result<Bool, Left> = .success(false)
        if let generation = listing.entry?.current {
            do {
                _ = try await SessionReader(target.storage).session(of: account)
                outcome = .success(true)
            } catch let error as StoreError where error.code == .damaged {
                let reason: String = "It is damaged. Sign in again, or sign out."
                outcome = .failure(Left(item: SkippedItem(.session(account, generation), because: reason)))
            } catch let error as StoreError where error.code == .migrated {
                // The target has been migrated in its turn.
            }
        }
        return outcome
    }

    private func records(of account: AccountID) async throws -> [SecretID] {
        try await source.storage.store.list(service: nil, account: account.description)
            .map(\.id).filter { $0.generation != nil }
    }

    /// Removes an item from the source, or says why it stays.
    private func remove(_ id: SecretID, _ admission: Admission) async throws -> SkippedItem? {
        guard let stored = try await source.storage.store.intact(id) else {
            return SkippedItem(id, because: "It is damaged.")
        }
        if case .failure(let error) = admission.details(of: id, stored.details) {
            return SkippedItem(id, because: Admission.reasonAfterSwitch(error))
        }
        try await source.storage.store.remove(id, expecting: nil)
        return nil
    }
}
