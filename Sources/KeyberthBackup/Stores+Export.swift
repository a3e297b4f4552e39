#if Sodium
public import Keyberth

extension Stores {
    /// Writes the app's portable sessions, items and file keys to one file, encrypted under `passphrase`.
    ///
    /// The file appears whole or not at all, and replaces nothing but an earlier export. What is kept to this device
    /// is left out and counted. If anything else is locked, it throws. Snapshots, preferences, protected files and
    /// shared access groups are not in it.
    @discardableResult
    public func exportBackup(
        to path: String, passphrase: Secret, progress: @Sendable (WorkProgress) -> Void = { _ in }
    ) async throws -> ExportReport {
        var report: ExportReport = ExportReport()
        // A migration that ran meanwhile may have emptied the store, or missed the marks. The end is then not written.
        let draft: BackupDraft = try await storage.fence.writing {
            try await writeDraft(at: path, passphrase: passphrase, &report, progress: progress)
        }
        try await draft.append(.end)
        return report
    }

    private func writeDraft(
        at path: String, passphrase: Secret, _ report: inout ExportReport, progress: (WorkProgress) -> Void
    ) async throws -> BackupDraft {
        let held: Inventory = try await Inventory(of: storage)
        let accounts: [AccountID] = held.accounts.sorted()
        let total: Int = accounts.count + held.items.count
        let draft: BackupDraft = try await .start(at: path, passphrase: passphrase, timeout: configuration.timeout)
        report.skipped = try await storage.store.namelessRecords()
        try await draft.append(.start(app: configuration.app))
        for (index, id) in held.items.keys.sortedByName().enumerated() {
            if let record = try await record(of: id, in: held, &report) { try await draft.append(record) }
            progress(WorkProgress(completed: index + 1, total: total))
        }
        for (index, account) in accounts.enumerated() {
            if let record = try await record(of: account, in: held, &report) { try await draft.append(record) }
            progress(WorkProgress(completed: held.items.count + index + 1, total: total))
        }
        return draft
    }

    private func record(of id: SecretID, in held: Inventory, _ report: inout ExportReport) async throws -> BackupRecord?
    {
        do {
            // One that the listing shows to be device-only is not read, so it may be locked.
            if held.items[id]?.thisDeviceOnly == false {
                guard let stored = try await secrets.readAny(id).get() else { return nil }
                if !stored.details.thisDeviceOnly {
                    report.items += 1
                    return .item(id, stored.details, value: stored.value)
                }
            }
            report.deviceOnly += 1
        } catch let error as StoreError where error.code == .damaged {
            report.skipped.append(SkippedItem(id, because: "It is damaged."))
        }
        return nil
    }

    private func record(of account: AccountID, in held: Inventory, _ report: inout ExportReport) async throws
        -> BackupRecord?
    {
        do {
            let listed: SecretDetails? = held.entries[account]?.current.flatMap { held.records[.session(account, $0)] }
            while listed?.thisDeviceOnly != true {
                guard let active = try await SessionReader(storage).session(of: account) else { return nil }
                if active.stored.details.thisDeviceOnly { break }
                // The mark comes first: from now on this account's sign-out must outlast the file.
                let entry: JournalEntry = try await storage.journal.update(account) {
                    if $0.current == active.generation { $0.markExported() }
                }
                guard entry.current == active.generation else { continue }
                report.sessions += 1
                return .session(
                    account, active.generation, active.record.settled)
            }
            report.deviceOnly += 1
        } catch let error as StoreError where error.code == .damaged {
            report.skipped.append(SkippedItem("session \(Text.quoted(account.description))", because: "It is damaged."))
        }
        return nil
    }
}
#endif
