#if Sodium
public import Keyberth

extension Stores {
    /// Adds what an export holds and the store lacks. It verifies the whole file before it changes anything.
    ///
    /// Nothing intact is replaced, and an account that has signed out or signed in anew stays as it is. The store
    /// must be unlocked. A device-only item stays so, unless the store is shared. After a failure or a kill, call it again.
    @discardableResult
    public func importBackup(
        from path: String, passphrase: Secret, progress: @Sendable (WorkProgress) -> Void = { _ in }
    ) async throws -> ImportReport {
        let file: VerifiedBackup = try await .open(path, passphrase: passphrase, timeout: configuration.timeout)
        guard file.app == configuration.app else {
            throw StoreError(
                .configuration,
                "The export is of the app \(Text.quoted(file.app)), not \(Text.quoted(configuration.app)). "
                    + "Import it with that app's configuration.")
        }
        try await Locking(opened).requireUnlocked()
        var report: ImportReport = ImportReport()
        var completed: Int = 0
        while let record = try await file.next() {
            switch record {
            case .item(let id, let details, let value):
                report.count(try await restore(value, to: id, details: details), of: id)
            case .session(let account, let generation, let session, let isDeviceOnly):
                let outcome: ImportOutcome = try await storage.fence.writing {
                    try await SessionRestoring(storage: storage, isDeviceOnly: isDeviceOnly).run(
                        session, of: account, generation)
                }
                report.count(outcome, of: .session(account, generation))
            case .start, .end:
                break
            }
            completed += 1
            progress(WorkProgress(completed: completed, total: file.count))
        }
        return report
    }

    private func restore(_ value: Secret, to id: SecretID, details: SecretDetails) async throws -> ImportOutcome {
        let kept: ImportOutcome = .skipped(
            id.isCurrentFileKey
                ? "The store has its own key for new files, which was kept."
                : id.isFileKey
                    ? "The store has another key, which was kept. Files under the exported one do not open here."
                    : "The store has another value, which was kept.")
        if details.hasExpired(at: configuration.now()) { return .skipped("It has expired.") }
        var expected: SecretVersion? = .absent
        var details: SecretDetails = details
        // Whoever made the export has let the item leave its device.
        if secrets.capabilities.thisDeviceOnly == .unsupported { details.thisDeviceOnly = false }
        do {
            if let stored = try await secrets.readAny(id).get() { return stored.value == value ? .unchanged : kept }
            // An item that has expired may still be stored.
            if let old = try await secrets.store.read(id).get(), old.details.hasExpired(at: configuration.now()) {
                expected = old.version
            }
        } catch let error as StoreError where error.code == .damaged {
            let seen: IndexedRecord? = try await (secrets.store as? any IndexedStore)?.recordsWithValues([id]).first
            if case .success = seen?.value { return kept }
            expected = seen?.version
            // Only the value is mended. The item may have been given a stricter class since the export.
            let listed: [SecretListing] = try await secrets.store.list(service: id.service, account: id.account)
            if !id.isFileKey, var present = listed.first?.details {
                // A keyring that cannot read an item's options lists it with none, which must not drop its guards.
                if seen == nil, present.label == nil, present.attributes.isEmpty {
                    (present.label, present.attributes) = (details.label, details.attributes)
                }
                details = present
            }
        }
        do {
            try await secrets.writeAny(value, to: id, details: details, expecting: expected)
            return .added
        } catch let error as StoreError where error.code == .conflict || error.code == .unsupported {
            return error.code == .conflict ? kept : .skipped(error.message)
        }
    }
}

enum ImportOutcome {
    case added
    case unchanged
    case skipped(String)
}

extension ImportReport {
    fileprivate mutating func count(_ outcome: ImportOutcome, of id: SecretID) {
        switch outcome {
        case .added where id.generation != nil: sessions += 1
        case .added:
            items += 1
            if !id.isFileKey { secrets += 1 } else if !id.isCurrentFileKey { fileKeys += 1 }
        case .unchanged: unchanged += 1
        case .skipped(let reason): skipped.append(SkippedItem(id, because: reason))
        }
    }
}
#endif
