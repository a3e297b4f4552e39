#if Sodium
import Keyberth
import Synchronization

/// Turns a row under the old keys into the same row under the new ones.
final class Rotation: Sendable {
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

    /// Such an entry may be a sign-out mark, without which an import could bring the session back.
    static let namelessEntry: StoreError = StoreError(
        .damaged,
        "A journal entry is damaged, and may be a sign-out. Sign its account in or out, and rekey again. "
            + "`keyberth doctor` says how to leave it behind.")

    let old: Keys
    let new: Keys
    /// The rows whose values it could not open.
    let damaged: Atomic<Int> = Atomic(0)

    init(old: Keys, new: Keys) {
        self.old = old
        self.new = new
    }

    /// A row with a damaged value is carried along, so that it still reads as damaged and not as missing.
    @Sendable func transform(_ row: SealedRow) throws -> SealedRow {
        guard let open = try OpenRow(row, keyset: old.keyset) else {
            if old.keyset.wasEntry(row) { throw Self.namelessEntry }
            return row
        }
        var result: SealedRow = new.keyset.row(
            for: open.id, kind: open.fittingKind, details: open.details, payload: open.payload, version: row.version)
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
