#if Sodium
package import Keyberth

/// A move to another key source has two steps, and a kill undoes neither. One write of the header puts the same keys
/// under the new source, and a rekey then replaces them.
extension SealedStore: KeySourceChangingStore {
    package func takeOver(from other: any SecretStore, options: MigrationOptions) async throws -> Bool {
        guard let old = other as? SealedStore else { return false }
        // The old source keeps its key, which a backup or a copy of the store may still need.
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header() else { return }
            // An interrupted run has changed the slot, and may have begun the rekey.
            if try await opens(header.current, passphrase: options.targetPassphrase) {
                guard !acceptsPIN || usesPassphrase || options.targetPassphrase == nil else { throw StoreError.noPIN }
                return
            }
            guard header.next == nil else {
                throw StoreError(
                    .conflict, "A rekey is unfinished. Run `keyberth rekey` with the old configuration first.")
            }
            try await old.requireUnlockedOrPassphrase()
            let root: RootKeys = try await old.keeper.openSlot(of: header.current, passphrase: options.sourcePassphrase)
                .root
            let deviceKey: Result<Secret, StoreError> = try await old.keeper.openWithDeviceKey(header.current).map(
                \.key)
            // The rekey that follows would be refused, with the key already changed.
            try await checkNoEntryIsNameless(
                under: Keyset(header.current, base: root.keys(.base, deviceKey: nil), deviceKey: deviceKey))
            try await moveUnderOwnSource(
                root, of: header.current, replacing: stored, deviceKey: deviceKey, passphrase: options.targetPassphrase)
        }
        if try await keeper.header() != nil {
            try await unlockAnew(passphrase: options.targetPassphrase)
        } else if let passphrase = options.targetPassphrase, acceptsPIN || usesPassphrase {
            // The first write would make the store without a PIN.
            _ = try await initialize(passphrase: passphrase)
        }
        return true
    }

    /// `deviceKey` is the one that the records are under. The keys of an unfinished rekey are dropped.
    func moveUnderOwnSource(
        _ root: RootKeys, of old: KeyHeader.Entry, replacing stored: StoredHeader,
        deviceKey: Result<Secret, StoreError>,
        passphrase: Secret?
    ) async throws {
        let keyset: Keyset = try Keyset(
            old, base: root.keys(.base, deviceKey: nil),
            deviceKey: deviceKey)
        try keeper.checkOwner(of: keyset)
        try await checkNothingIsStranded(under: keyset)
        if !keeper.source.takesPassphrase(ifGiven: passphrase),
            try await holdsRecord(under: keyset, where: \.requiresPassphrase)
        {
            throw StoreError(
                .unsupported,
                "Some items require a passphrase, and the new key source has none. Choose one that has, or remove them."
            )
        }
        let slot: KeyHeader.Slot = try await keeper.newSlot(for: root, passphrase: passphrase)
        var entry: KeyHeader.Entry = old
        entry.slots = [slot] + old.recoverySlots
        entry.wrappedDeviceKey = keeper.wrap(
            try? deviceKey.get(), under: try await keeper.madeMachineKey(for: slot), epoch: old.epoch)
        entry.isMoving = !entry.wrappedDeviceKey.isEmpty
        guard try await storage.replaceHeader(stored, with: KeyHeader(current: entry).stored) else {
            throw StoreError.conflict
        }
        keeper.urgeRecoveryCode(for: entry)
    }

    package func finishMove(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void) async throws
        -> RekeyReport
    {
        try await keeper.header() == nil
            ? RekeyReport(rekeyed: 0, damaged: 0) : try await rekey(passphrase: passphrase, progress: progress)
    }

    func unlockAnew(passphrase: Secret?) async throws {
        // Where no passphrase is needed, other processes must not meet a lock meanwhile.
        let meanwhile: LockState = try await keeper.usesPassphraseNow() ? .beforeFirstUnlock : .unlocked
        try keeper.unlocked.drop([.unlocked, .session], leaving: meanwhile)
        try await unlock(UnlockRequest(passphrase: passphrase))
    }

    func opens(_ entry: KeyHeader.Entry, passphrase: Secret?) async throws -> Bool {
        do {
            _ = try await keeper.openSlot(of: entry, passphrase: passphrase)
            return true
        } catch let error as StoreError where [.configuration, .wrongKey, .keyUnavailable].contains(error.code) {
            return false
        }
    }
}
#endif
