#if Sodium
import Keyberth

/// One run of an export.
struct Export {
    private let stores: Stores
    private let includesDeviceOnly: Bool
    private let isUserPresent: Bool

    /// The user is asked first, so that an open prompt holds up no migration.
    init(of stores: Stores, options: ExportOptions) async throws {
        var needsPresence: Bool = false
        try await startingOverAtRekey {
            try await stores.storage.inventory.forEachItemPage { page in
                for item in page
                where item.details.requiresPresence && !item.details.hasExpired(at: stores.storage.now()) {
                    needsPresence = needsPresence || options.includesDeviceOnly || !item.details.thisDeviceOnly
                }
            }
        }
        if needsPresence {
            guard options.allowsPrompt else { throw Self.promptNotAllowed }
            try await stores.secrets.confirmPresence()
        }
        self.stores = stores
        includesDeviceOnly = options.includesDeviceOnly
        isUserPresent = needsPresence
    }

    func write(to path: String, passphrase: Secret, progress: (WorkProgress) -> Void) async throws -> ExportReport {
        var report: ExportReport = ExportReport()
        // A migration that ran meanwhile may have emptied the store, or missed the marks. The end is then not written.
        let draft: BackupDraft = try await storage.fence.writing {
            try await startingOverAtRekey {
                report = ExportReport()
                return try await writeDraft(at: path, passphrase: passphrase, &report, progress: progress)
            }
        }
        guard !draft.replacesFullerExport || (report.deviceOnly == 0 && isFuller) else {
            throw StoreError(
                .conflict,
                "This export leaves out what is kept to this device, and \(Text.printable(path)) is a backup that may hold it. "
                    + "Give --include-device-only, or another name.")
        }
        // An empty store is when the backup is needed most.
        if report.sessions + report.items == 0, draft.replacesLongerExport,
            try await !(report.skipped.isEmpty ? haveExportedAccountsSignedOut() : false)
        {
            throw StoreError(
                .conflict,
                "This export would be empty, and \(Text.printable(path)) is a backup that is not. Import it, or choose another name."
            )
        }
        try await draft.append(.end)
        return report
    }

    private static let promptNotAllowed: StoreError = StoreError(
        .promptNotAllowed,
        "The export would hold a secret that requires your presence, and no prompt was allowed. Allow one, for instance with --prompt."
    )

    private var storage: SessionStorage { stores.storage }

    /// Whether it takes version 2. Release 1.0.0 would call a device-only record damage, and hand out an item that
    /// requires presence.
    private var isFuller: Bool { includesDeviceOnly || isUserPresent }

    private func leavesOut(_ details: SecretDetails) -> Bool { details.thisDeviceOnly && !includesDeviceOnly }

    private func writeDraft(
        at path: String, passphrase: Secret, _ report: inout ExportReport, progress: (WorkProgress) -> Void
    ) async throws -> BackupDraft {
        let inventory: Inventory = storage.inventory
        let counts: (accounts: Int, signedIn: Int, items: Int) = try await inventory.count()
        let draft: BackupDraft = try await .start(
            at: path, version: isFuller ? 2 : 1, passphrase: passphrase,
            timeout: stores.configuration.timeout)
        var completed: Int = 0

        func append(_ outcome: ExportOutcome) async throws {
            if case .record(let record) = outcome { try await draft.append(record) }
            report.count(outcome)
            completed += 1
            progress(WorkProgress(completed: completed, total: max(completed, counts.accounts + counts.items)))
        }

        report.skipped = try await storage.store.namelessRecords()
        try await draft.append(.start(app: stores.configuration.app))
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
        // What an erasure took meanwhile was passed over as missing, and the file must not pass for a whole one.
        if counts.accounts + counts.items > 0, try await isErased() {
            throw StoreError(.conflict, "The store was erased while it was being exported, so no file was written.")
        }
        return draft
    }

    /// Whether the store is empty because its users have signed out, and not because it is a new one.
    private func haveExportedAccountsSignedOut() async throws -> Bool {
        var (isAny, isSignedIn): (Bool, Bool) = (false, false)
        try await storage.inventory.forEachAccountPage { page in
            for entry in page.compactMap(\.entry) where entry.isExported {
                (isAny, isSignedIn) = (true, isSignedIn || entry.current != nil)
            }
        }
        return isAny && !isSignedIn
    }

    private func isErased() async throws -> Bool {
        if let sealed = storage.store as? any KeySlotStore { return try await sealed.keySlots().isEmpty }
        let (accounts, _, items): (Int, Int, Int) = try await storage.inventory.count()
        return accounts + items == 0
    }

    private func outcome(of item: SecretListing) async throws -> ExportOutcome {
        do {
            // One that the listing shows to be device-only is not read, so it may be locked.
            if leavesOut(item.details) { return .deviceOnly }
            guard let stored = try await stores.secrets.readAny(item.id).get() else { return .nothing }
            if leavesOut(stored.details) { return .deviceOnly }
            guard isUserPresent || !stored.details.requiresPresence else { throw Self.promptNotAllowed }
            return .record(.item(item.id, stored.details, value: stored.value))
        } catch let error as StoreError where error.code == .damaged {
            return .skipped(SkippedItem(item.id, because: "It is damaged."))
        }
    }

    private func outcome(of listing: AccountListing) async throws -> ExportOutcome {
        let account: AccountID = listing.account
        do {
            if !includesDeviceOnly, let generation = listing.entry?.current,
                try await storage.store.details(of: .session(account, generation))?.thisDeviceOnly == true
            {
                return .deviceOnly
            }
            while let active = try await SessionReader(storage).session(of: account) {
                if leavesOut(active.stored.details) { return .deviceOnly }
                // The mark comes first: from now on this account's sign-out must outlast the file.
                let entry: JournalEntry = try await storage.journal.update(account) {
                    if $0.current == active.generation { $0.markExported() }
                }
                if entry.current == active.generation {
                    return .record(
                        .session(
                            account, active.generation, active.record.settled,
                            isDeviceOnly: active.stored.details.thisDeviceOnly))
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
        case .record(.item(let id, _, _)):
            items += 1
            if !id.isFileKey { secrets += 1 } else if !id.isCurrentFileKey { fileKeys += 1 }
        case .deviceOnly: deviceOnly += 1
        case .skipped(let item): if !skipped.contains(item) { skipped.append(item) }
        case .record, .nothing: break
        }
    }
}
#endif
