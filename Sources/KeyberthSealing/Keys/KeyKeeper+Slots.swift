#if Sodium
import Keyberth

/// Making and opening the slot of the configured key source.
extension KeyKeeper {
    /// Makes the store, and returns its keys unless a rival was first.
    func create(passphrase: Secret?) async throws -> RootKeys? {
        let root: RootKeys = RootKeys()
        let slot: KeyHeader.Slot = try await newSlot(for: root, passphrase: passphrase)
        let entry: KeyHeader.Entry = try await entry(for: root, slot: slot, origin: root.epoch)
        guard try await storage.replaceHeader(nil, with: KeyHeader(current: entry).stored) else {
            try await source.removeKey(of: slot)
            return nil
        }
        if let finding = try? await fileSystemFinding() { warn(finding) }
        urgeRecoveryCode(for: entry)
        return root
    }

    /// Wraps the keys under this source's key, which is made if it is Keyberth's to make.
    func newSlot(for root: RootKeys, passphrase: Secret?) async throws -> KeyHeader.Slot {
        let (slot, key): (KeyHeader.Slot, Secret) = try await source.makeKey(passphrase: passphrase)
        return root.filling(slot, key: key)
    }

    /// Opens the configured source's slot, and returns the slot's key too.
    func openSlot(of entry: KeyHeader.Entry, passphrase: Secret?, needsPreviousKey: Bool = true) async throws -> (
        root: RootKeys, slot: KeyHeader.Slot, key: Secret
    ) {
        let slot: KeyHeader.Slot = try slot(in: entry)
        let key: Secret
        do {
            key = try await source.key(of: slot, passphrase: passphrase)
        } catch let error as StoreError where error.code == .keyUnavailable {
            throw slot.sourceName == source.name ? entry.offeringRecovery(after: error) : mismatch(slot, in: entry)
        }
        if let root = RootKeys(opening: slot, epoch: entry.epoch, with: key) { return (root, slot, key) }
        let old: Secret? = needsPreviousKey ? try await source.previousKey() : try? await source.previousKey()
        if let old, let root = RootKeys(opening: slot, epoch: entry.epoch, with: old) {
            return (root, slot, old)
        }
        let remedy: String = source.isPassphrase ? "Try again." : "Use the key that it was made with."
        throw entry.offeringRecovery(
            after: StoreError(
                .wrongKey, "Wrong \(source.isPassphrase ? "passphrase" : "key") for \(storage.name). \(remedy)"))
    }

    /// Whether only the previous key opens the store.
    func isUnderPreviousKey() async throws -> Bool {
        guard source.previous != nil, let entry = try await header()?.keys.current else { return false }
        let (_, slot, key): (RootKeys, KeyHeader.Slot, Secret) = try await openSlot(of: entry, passphrase: nil)
        return try await key != source.key(of: slot, passphrase: nil)
    }

    /// Throws if the store is under another key or key source. A key that is lost, or would take an unlock, passes.
    func checkIsNotAnothersKey(_ entry: KeyHeader.Entry) async throws {
        do {
            if source.needsNoUnlock {
                _ = try await openSlot(of: entry, passphrase: nil, needsPreviousKey: false)
            } else if case let slot = try slot(in: entry), slot.sourceName != source.name {
                throw mismatch(slot, in: entry)
            }
        } catch let error as StoreError where ![.wrongKey, .configuration].contains(error.code) {}
    }

    func slot(in entry: KeyHeader.Entry) throws -> KeyHeader.Slot {
        if let slot = entry.slots.first(where: source.isOfSameKind) { return slot }
        throw entry.sourceSlot.map { mismatch($0, in: entry) }
            ?? StoreError(.damaged, "There is no key slot in \(storage.name). Restore a backup.")
    }

    /// A warning if nothing but a device can open the store.
    func missingRecoveryCode(in entry: KeyHeader.Entry) -> Finding? {
        guard let device = source.hardware?.device, entry.recoverySlots.isEmpty else { return nil }
        return Finding(
            .warning, "recovery code",
            "There is no recovery code. If \(device) is cleared, replaced or fails, all of \(storage.name) is lost.",
            remedy: "Run `keyberth key add recovery`, and keep the code away from this machine.")
    }

    func urgeRecoveryCode(for entry: KeyHeader.Entry) { missingRecoveryCode(in: entry).map(warn) }

    private func mismatch(_ slot: KeyHeader.Slot, in entry: KeyHeader.Entry) -> StoreError {
        entry.offeringRecovery(
            after: StoreError(
                .configuration,
                "The configuration names the key \"\(source.name)\", but \(storage.name) was made with "
                    + "\(Text.quoted(slot.sourceName)). Set \"key\" back to that; "
                    + "`keyberth migrate --to CONFIG` changes it."))
    }
}

extension KeyHeader.Entry {
    /// The error of a key that is lost, with the way out if there is one.
    func offeringRecovery(after error: StoreError) -> StoreError {
        guard !recoverySlots.isEmpty else { return error }
        return StoreError(error.code, "\(error.message) Or give the recovery code to `keyberth recover`.")
    }
}
#endif
