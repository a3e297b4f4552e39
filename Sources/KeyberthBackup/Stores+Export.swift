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
            try await startingOverAtRekey {
                report = ExportReport()
                return try await writeDraft(at: path, passphrase: passphrase, &report, progress: progress)
            }
        }
        try await draft.append(.end)
        return report
    }

    private func writeDraft(
        at path: String, passphrase: Secret, _ report: inout ExportReport, progress: (WorkProgress) -> Void
    ) async throws -> BackupDraft {
        let inventory: Inventory = storage.inventory
        let counts: (accounts: Int, signedIn: Int, items: Int) = try await inventory.count()
        let draft: BackupDraft = try await .start(at: path, passphrase: passphrase, timeout: configuration.timeout)
        var completed: Int = 0

        func append(_ outcome: ExportOutcome) async throws {
            if case .record(let record) = outcome { try await draft.append(record) }
            report.count(outcome)
            completed += 1
            progress(WorkProgress(completed: completed, total: max(completed, counts.accounts + counts.items)))
        }

        report.skipped = try await storage.store.namelessRecords()
        try await draft.append(.start(app: configuration.app))
        try await inventory.forEachItemPage { page in for item in page { try await append(outcome(of: item)) } }
        try await inventory.forEachAccountPage { page in
            // A few at a time share the commit of their marks, and are all that is held of the sessions.
            for start in stride(from: 0, to: page.count, by: inventory.width) {
                let some: ArraySlice<AccountListing> = page[start...].prefix(inventory.width)
                for outcome in try await some.concurrentMap(width: some.count, { try await self.outcome(of: $0) }) {
                    try await append(outcome)
                }
            }
        }
        return draft
    }

    private func outcome(of item: SecretListing) async throws -> ExportOutcome {
        do {
            // One that the listing shows to be device-only is not read, so it may be locked.
            if item.details.thisDeviceOnly { return .deviceOnly }
            guard let stored = try await secrets.readAny(item.id).get() else { return .nothing }
            return stored.details.thisDeviceOnly
                ? .deviceOnly : .record(.item(item.id, stored.details, value: stored.value))
        } catch let error as StoreError where error.code == .damaged {
            return .skipped(SkippedItem(item.id, because: "It is damaged."))
        }
    }

    private func outcome(of listing: AccountListing) async throws -> ExportOutcome {
        let account: AccountID = listing.account
        do {
            if let generation = listing.entry?.current,
                try await storage.store.details(of: .session(account, generation))?.thisDeviceOnly == true
            {
                return .deviceOnly
            }
            while let active = try await SessionReader(storage).session(of: account) {
                if active.stored.details.thisDeviceOnly { return .deviceOnly }
                // The mark comes first: from now on this account's sign-out must outlast the file.
                let entry: JournalEntry = try await storage.journal.update(account) {
                    if $0.current == active.generation { $0.markExported() }
                }
                if entry.current == active.generation {
                    return .record(.session(account, active.generation, active.record.settled))
                }
            }
            return .nothing
        } catch let error as StoreError where error.code == .damaged {
            return .skipped(SkippedItem("session \(Text.quoted(account.description))", because: "It is damaged."))
        }
    }
}

private enum ExportOutcome {
    case record(BackupRecord)
    case deviceOnly
    case skipped(SkippedItem)
    case nothing
}

extension ExportReport {
    fileprivate mutating func count(_ outcome: ExportOutcome) {
        switch outcome {
        case .record(.session): sessions += 1
        case .record: items += 1
        case .deviceOnly: deviceOnly += 1
        case .skipped(let item): if !skipped.contains(item) { skipped.append(item) }
        case .nothing: break
        }
    }
}
#endif
