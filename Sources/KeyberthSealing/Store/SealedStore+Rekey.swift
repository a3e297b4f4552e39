#if Sodium
package import Keyberth
import Synchronization

/// Rows are re-encrypted into a staging table, in batches that a kill does not undo, and one transaction then swaps
/// them in. Other processes therefore only ever meet one set of keys.
extension SealedStore: RekeyableStore {
    package func rekey(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void) async throws
        -> RekeyReport
    {
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header() else {
                if usesPassphrase { throw keeper.notInitialized }
                return RekeyReport(rekeyed: 0, damaged: 0)
            }
            if !usesPassphrase, case let state = try await lockState(), state != .unlocked { throw state.refusal.error }
            let (announced, rotation): (StoredHeader, Rotation) = try await announce(
                header, stored: stored, passphrase: passphrase)
            var staged: WorkProgress = WorkProgress(completed: -1, total: 0)
            while true {
                let now: WorkProgress = try await storage.stageRotation(limit: 256, rotation.transform)
                progress(now)
                defer { staged = now }
                if now.completed >= now.total || now.completed <= staged.completed { break }
                // Other writers poll for the lock, and would never find it free without this pause.
                try await Task.sleep(for: .milliseconds(3))
            }
            try keeper.unlocked.carryOver(to: [rotation.old.unlocking, rotation.new.unlocking])
            let finished: StoredHeader = KeyHeader(current: rotation.new.keyset.entry).stored
            guard try await storage.finishRotation(from: announced, to: finished, rotation.transform) else {
                throw StoreError.conflict
            }
            try keeper.unlocked.carryOver(to: [rotation.new.unlocking])
            let damaged: Int = rotation.damaged.load(ordering: .relaxed)
            try await discardNamelessRows()
            return RekeyReport(rekeyed: max(0, staged.total - damaged), damaged: damaged)
        }
    }

    /// A row whose name was lost could not be filed under the new keys. Nothing can find, open or remove it any more.
    private func discardNamelessRows() async throws {
        func discard(_ row: SealedRow, _ keyset: Keyset) async throws {
            guard try OpenRow(row, keyset: keyset) == nil else { return }
            let removal: RowChange = RowChange(id: row.id, account: row.account, kind: .item, row: nil, expected: nil)
            _ = try await storage.apply(removal, epoch: keyset.epoch)
        }

        try await rows.scan(withValues: false, restart: {}, visit: discard)
    }

    /// Puts the next keys in the header, or takes up those that an interrupted rekey put there.
    private func announce(_ header: KeyHeader, stored: StoredHeader, passphrase: Secret?) async throws -> (
        StoredHeader, Rotation
    ) {
        let (root, slot, key): (RootKeys, KeyHeader.Slot, Secret) = try await keeper.openSlot(
            of: header.current, passphrase: passphrase)
        let old: Rotation.Keys = try await keys(root, of: header.current)
        // A rekey discards what it cannot read, which must not be another app's records.
        try keeper.checkOwner(of: old.keyset)
        try await rows.check.beforeWriting(with: old.keyset)
        if let next = header.next {
            guard
                let resumed = next.slots.lazy.compactMap({ RootKeys(opening: $0, epoch: next.epoch, with: key) }).first
            else {
                throw StoreError(
                    .damaged, "The keys of an unfinished rekey in \(storage.name) are damaged. Restore a backup.")
            }
            return (stored, Rotation(old: old, new: try await keys(resumed, of: next)))
        }
        if case .failure(let loss) = old.keyset.deviceKey, keeper.deviceKeyFile != nil {
            // A vault from another machine is bound to this one only if that strands nothing.
            var after: [UInt8] = []
            while case let page = try await storage.rows(.page(after: after, limit: 2000, withValues: false)).rows,
                let last = page.last
            {
                if try page.contains(where: { try OpenRow($0, keyset: old.keyset)?.details.thisDeviceOnly == true }) {
                    throw loss
                }
                after = last.id
            }
        }
        let fresh: RootKeys = RootKeys()
        let next: KeyHeader.Entry = try await keeper.entry(
            for: fresh, slot: fresh.slot(source: slot.source, stretch: slot.stretch, key: key),
            origin: old.keyset.origin)
        let announced: StoredHeader = KeyHeader(current: header.current, next: next).stored
        guard try await storage.replaceHeader(stored, with: announced) else { throw StoreError.conflict }
        return (announced, Rotation(old: old, new: try await keys(fresh, of: next)))
    }

    private func keys(_ root: RootKeys, of entry: KeyHeader.Entry) async throws -> Rotation.Keys {
        let deviceKey: Result<Secret, StoreError> = try await keeper.openWithDeviceKey(entry).map(\.key)
        try root.check(entry, deviceKey: try? deviceKey.get())
        return Rotation.Keys(
            root: root, keyset: try Keyset(entry, base: root.keys(.base, deviceKey: nil), deviceKey: deviceKey))
    }
}

/// Turns a row under the old keys into the same row under the new ones.
private final class Rotation: Sendable {
    struct Keys {
        let root: RootKeys
        let keyset: Keyset

        var unlocking: (root: RootKeys, deviceKey: Secret?) { (root, try? keyset.deviceKey.get()) }

        func key(for details: SecretDetails) throws -> Secret {
            let tier: KeyTier = details.protection.tier
            let keys: Secret = tier == .base ? keyset.alwaysKeys : root.keys(tier, deviceKey: unlocking.deviceKey)
            return try keyset.key(for: details, in: keys, hasTwoClasses: tier == .unlocked)
        }
    }

    let old: Keys
    let new: Keys
    let damaged: Atomic<Int> = Atomic(0)

    init(old: Keys, new: Keys) {
        self.old = old
        self.new = new
    }

    /// A row with a damaged value is carried along, so that it still reads as damaged and not as missing.
    @Sendable func transform(_ row: SealedRow) throws -> SealedRow {
        guard let open = try OpenRow(row, keyset: old.keyset), let kind = SealedRow.Kind(rawValue: row.kind & 0xFF)
        else {
            // It may be a sign-out mark, without which an import could bring the session back.
            guard row.kind != SealedRow.Kind.journal.rawValue, row.kind != SealedRow.Kind.pendingJournal.rawValue else {
                throw StoreError(.damaged, "A journal entry is damaged. Sign its account in or out, and rekey again.")
            }
            damaged.add(1, ordering: .relaxed)
            return row
        }
        var result: SealedRow = new.keyset.row(
            for: open.id, kind: kind, details: open.details, payload: open.payload, version: row.version)
        guard open.id.service != SecretID.journalService else { return result }
        if let value = open.open(with: try old.key(for: open.details)) {
            result.value = try new.keyset.seal(
                value, for: result, details: open.details, key: try new.key(for: open.details))
        } else {
            damaged.add(1, ordering: .relaxed)
            result.value = row.value
        }
        return result
    }
}
#endif
