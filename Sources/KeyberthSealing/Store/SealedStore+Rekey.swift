#if Sodium
package import Keyberth
import Synchronization

/// The storage re-encrypts rows ahead, in batches that a kill does not undo, and then swaps them all in at once.
/// Other processes therefore only ever meet one set of keys.
extension SealedStore: RekeyableStore {
    package func rekey(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void) async throws
        -> RekeyReport
    {
        let report: RekeyReport = try await replaceKeys(passphrase: passphrase, progress: progress)
        // It has finished a rekey that was begun before the key changed.
        return try await keeper.isUnderPreviousKey()
            ? try await replaceKeys(passphrase: passphrase, progress: progress) : report
    }

    func replaceKeys(
        passphrase: Secret?, forRecoveryCode: Bool = false, progress: @escaping @Sendable (WorkProgress) -> Void
    ) async throws -> RekeyReport {
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header() else {
                if usesPassphrase { throw keeper.notInitialized }
                return RekeyReport(rekeyed: 0, damaged: 0)
            }
            try await requireUnlockedOrPassphrase()
            let (announced, rotation): (StoredHeader, Rotation) = try await announce(
                header, stored: stored, passphrase: passphrase, forRecoveryCode: forRecoveryCode)
            try await sealedEventLog?.keepKey(of: rotation.old.keyset)
            var staged: WorkProgress = WorkProgress(completed: -1, total: 0)
            while true {
                guard let now = try await storage.prepareRewrite(from: announced, limit: 256, rotation.transform) else {
                    throw StoreError.conflict
                }
                progress(now)
                defer { staged = now }
                if now.completed >= now.total || now.completed <= staged.completed { break }
                // Other writers poll for the lock, and would never find it free without this pause.
                try await Task.sleep(for: .milliseconds(3))
            }
            try keeper.unlocked.carryOver(to: [rotation.old.unlocking, rotation.new.unlocking])
            let finished: StoredHeader = KeyHeader(current: rotation.new.keyset.entry).stored
            guard try await storage.rewriteAll(from: announced, to: finished, rotation.transform) else {
                throw StoreError.conflict
            }
            try keeper.unlocked.carryOver(to: [rotation.new.unlocking])
            let (total, discarded): (Int, Int) = try await discardNamelessRows()
            let damaged: Int = rotation.damaged.load(ordering: .relaxed) + discarded
            if staged.total == 0 { progress(WorkProgress(completed: total, total: total)) }
            return RekeyReport(rekeyed: max(0, total - damaged), damaged: damaged)
        }
    }

    /// A row whose name was lost could not be filed under the new keys. Nothing can find, open or remove it any more.
    /// Returns the number of records, with those, and the number of those.
    private func discardNamelessRows() async throws -> (total: Int, discarded: Int) {
        var (count, discarded): (Int, Int) = (0, 0)

        func discard(_ row: SealedRow, _ keyset: Keyset) async throws {
            let open: OpenRow? = try OpenRow(row, keyset: keyset)
            if open?.id.isBookkeeping != true { count += 1 }
            guard open == nil else { return }
            discarded += 1
            let removal: RowChange = RowChange(id: row.id, account: row.account, row: nil, expectedVersion: nil)
            _ = try await storage.apply([removal], epoch: keyset.epoch)
        }

        try await rows.scan(withValues: false, restart: { count = 0 }, visit: discard)
        guard discarded > 0 else { return (count, 0) }
        // Adding a recovery code or changing the key source rekeys too, and has no report to say this in.
        keeper.warn(
            Finding(
                .warning, "records",
                "Records of \(storage.name) whose names were damaged, and that are now missing: \(discarded).",
                remedy: "Import an export, or save them again."))
        try await restoreMissingEntries()
        return (count, discarded)
    }

    /// Puts the next keys in the header, or takes up those that an interrupted rekey put there.
    func announce(_ header: KeyHeader, stored: StoredHeader, passphrase: Secret?, forRecoveryCode: Bool)
        async throws -> (
            StoredHeader, Rotation
        )
    {
        let (root, slot, key): (RootKeys, KeyHeader.Slot, Secret) = try await keeper.openSlot(
            of: header.current, passphrase: passphrase)
        let old: Rotation.Keys = try await keys(root, of: header.current)
        // A rekey discards what it cannot read, which must not be another app's records.
        try keeper.checkOwner(of: old.keyset)
        // With no device key at hand and no unlock, nothing else lets this process read the store's own records.
        if old.unlocking.deviceKey == nil, keeper.source.takesPassphrase(for: header.current) {
            keeper.unlocked.hold(.base, of: root, deviceKey: nil, since: try keeper.unlocked.flag.counts())
        }
        try await rows.check.beforeWriting(with: old.keyset)
        let isKeyChanging: Bool = keeper.source.previous != nil
        let newKey: Secret = isKeyChanging ? try await keeper.source.key(of: slot, passphrase: nil) : key
        if let next = header.next {
            guard
                let resumed = [key, newKey].lazy.flatMap({ key in
                    next.slots.compactMap { RootKeys(opening: $0, epoch: next.epoch, with: key) }
                }).first
            else {
                throw StoreError(
                    .damaged,
                    "The keys of an unfinished rekey in \(storage.name) are damaged, or under a new key that is not configured. Finish it with that key, or restore a backup."
                )
            }
            let new: Rotation.Keys = try await keys(resumed, of: next)
            // If the vault's own device key has been put back since, the rekey starts afresh under that.
            if new.unlocking.deviceKey != nil || old.unlocking.deviceKey == nil {
                return (stored, Rotation(old: old, new: new))
            }
        }
        try await checkNothingIsStranded(under: old.keyset)
        // Once the next keys are announced, the slots cannot change until the rekey ends.
        try await checkNoEntryIsNameless(under: old.keyset)
        // A recovery drops the keys of an unfinished rekey, and leaves the rows that were prepared under them.
        try await storage.discardPreparedRewrite()
        let fresh: RootKeys = RootKeys()
        var next: KeyHeader.Entry = try await keeper.entry(
            for: fresh,
            slot: fresh.filling(isKeyChanging ? KeyHeader.Slot(source: keeper.source.name) : slot, key: newKey),
            origin: old.keyset.origin, withOwnDeviceKey: forRecoveryCode || !header.current.recoverySlots.isEmpty)
        let new: Rotation.Keys = try await keys(fresh, of: next)
        next.unknown = header.current.unknown
        next.slots += try header.current.recoverySlots.map {
            try fresh.refilling($0, of: root, deviceKey: new.unlocking.deviceKey)
        }
        let announced: StoredHeader = KeyHeader(current: header.current, next: next).stored
        guard try await storage.replaceHeader(stored, with: announced) else { throw StoreError.conflict }
        return (announced, Rotation(old: old, new: try await keys(fresh, of: next)))
    }

    /// A vault from another machine is bound to this one only if that strands nothing.
    func checkNothingIsStranded(under keyset: Keyset) async throws {
        guard case .failure(let loss) = keyset.deviceKey, keeper.deviceKeyFile != nil else { return }
        if try await holdsRecord(under: keyset, where: \.thisDeviceOnly) { throw loss }
    }

    func checkNoEntryIsNameless(under keyset: Keyset) async throws {
        guard try await holdsRow(where: { try keyset.wasEntry($0) && OpenRow($0, keyset: keyset) == nil }) else {
            return
        }
        throw Rotation.namelessEntry
    }

    /// It needs no key from the source, which may be lost.
    func holdsRecord(under keyset: Keyset, where test: (SecretDetails) -> Bool) async throws -> Bool {
        try await holdsRow { try OpenRow($0, keyset: keyset).map { test($0.details) } == true }
    }

    private func holdsRow(where test: (SealedRow) throws -> Bool) async throws -> Bool {
        var after: [UInt8] = []
        while case let page = try await storage.rows(RowQuery(filter: .all, limit: 2000, after: after)).rows,
            let last = page.last
        {
            if try page.contains(where: test) { return true }
            after = last.id
        }
        return false
    }

    private func keys(_ root: RootKeys, of entry: KeyHeader.Entry) async throws -> Rotation.Keys {
        let deviceKey: Result<Secret, StoreError> = try await keeper.openWithDeviceKey(entry).map(\.key)
        try root.check(entry, deviceKey: try? deviceKey.get())
        return Rotation.Keys(
            root: root, keyset: try Keyset(entry, base: root.keys(.base, deviceKey: nil), deviceKey: deviceKey))
    }
}
#endif
