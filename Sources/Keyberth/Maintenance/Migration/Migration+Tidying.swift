/// What follows the switch. Each step can be repeated, and none touches a session or an item in the target.
extension Migration {
    func tidyUp(_ admission: Admission, _ report: inout MigrationReport) async throws {
        // The target may have been migrated in its turn before this run came to finish.
        if try await target.storage.fence.state() == nil {
            try await target.backendRecord.write()
            try await moveSnapshots(&report)
        }
        try await emptySource(admission, &report)
        try await MigrationTicket.remove(from: source, as: .source)
        try await MigrationTicket.remove(from: target, as: .target)
        await LocalCleanup(target.storage).finishAll()
    }

    private func emptySource(_ admission: Admission, _ report: inout MigrationReport) async throws {
        let storage: SessionStorage = source.storage
        let held: Inventory = try await Inventory(of: storage)
        report.skipped += try await storage.store.namelessRecords()
        var doomed: [SecretID] = held.records.keys.sortedByName()
        for (account, entry) in held.entries.sorted(by: { $0.key < $1.key }) {
            guard let generation = entry.current else { continue }
            do {
                _ = try await SessionReader(target.storage).session(of: account)
                report.sessions += 1
            } catch let error as StoreError where error.code == .damaged {
                report.skipped.append(
                    SkippedItem(.session(account, generation), because: "It is damaged. Sign in again, or sign out."))
            } catch let error as StoreError where error.code == .migrated {
                continue
            }
        }
        for id in held.items.keys.sortedByName() {
            guard let stored = try await storage.store.intact(id) else {
                report.skipped.append(SkippedItem(id, because: "It is damaged."))
                continue
            }
            switch admission.details(of: id, stored.details) {
            case .success:
                doomed.append(id)
                report.items += 1
            case .failure(let error):
                report.skipped.append(SkippedItem(id, because: error.message))
            }
        }
        let total: Int = doomed.count + held.entries.count
        for (index, id) in doomed.enumerated() {
            try await storage.store.remove(id, expecting: nil)
            progress(.deleting, WorkProgress(completed: index + 1, total: total))
        }
        for (index, account) in held.entries.keys.enumerated() {
            try await storage.journal.update(account) { $0 = .empty }
            progress(.deleting, WorkProgress(completed: doomed.count + index + 1, total: total))
        }
        // A keyring that locked meanwhile only promises to remove them.
        try await Locking(source).requireUnlocked()
    }

    /// Adds what the target's groups lack. Other apps use both copies, so nothing is replaced or removed.
    func copySharedGroups(_ admission: Admission, _ report: inout MigrationReport) async throws {
        for (name, group) in source.groups.sorted(by: { $0.key < $1.key }) {
            guard let destination = target.groups[name]?.store else {
                let reason: String = "The target's configuration does not list it."
                report.skipped.append(SkippedItem("access group \(Text.quoted(name))", because: reason))
                continue
            }
            for listing in try await group.list() {
                guard let obstacle = try await add(listing.id, from: group.store, to: destination, admission) else {
                    report.sharedItems += 1
                    continue
                }
                let item: String = "item \(Text.quoted(listing.id.description)) of the group \(Text.quoted(name))"
                report.skipped.append(SkippedItem(item, because: obstacle))
            }
        }
    }

    /// Returns what stood in the way, if anything did.
    private func add(_ id: SecretID, from old: any SecretStore, to new: any SecretStore, _ admission: Admission)
        async throws -> String?
    {
        guard let stored = try await old.intact(id) else { return "It is damaged." }
        do {
            let details: SecretDetails = try admission.details(of: id, stored.details).get()
            try await new.write(stored.value, to: id, details: details, expecting: .absent)
        } catch let error as StoreError where error.code == .unsupported || error.code == .conflict {
            if error.code == .unsupported { return error.message }
        }
        return try await new.intact(id)?.value == stored.value ? nil : "The target has another value, which was kept."
    }
}
