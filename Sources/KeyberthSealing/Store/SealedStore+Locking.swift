#if Sodium
package import Keyberth
package import KeyberthSystem

extension SealedStore: PassphraseStore, SignallingStore, ErasableStore {
    package var usesPassphrase: Bool { keeper.usesPassphrase }
    package var acceptsPIN: Bool { keeper.source.hardware != nil }

    package func lockState() async throws -> LockState {
        if try await keeper.usesPassphraseNow() {
            guard let epoch = try await keeper.header()?.stored.epoch else { throw keeper.notInitialized }
            let hasSession: Bool = try keeper.unlocked.anywhere(.session, epoch: epoch) != nil
            if hasSession, try keeper.unlocked.anywhere(.unlocked, epoch: epoch) != nil { return .unlocked }
            // A rekey that has just finished takes the old keys too.
            guard try await keeper.header()?.stored.epoch == epoch else { return try await lockState() }
            return hasSession ? .locked : .beforeFirstUnlock
        }
        let own: LockState = try keeper.unlocked.flag.state()
        guard own != .beforeFirstUnlock, let provider = try await lockableHolder?.lockState(), provider != .unlocked
        else { return own }
        return provider
    }

    package func lock() async throws { try keeper.unlocked.drop([.unlocked], leaving: .locked) }

    package func lockAll() async throws {
        try keeper.unlocked.drop([.unlocked, .session], leaving: .beforeFirstUnlock)
    }

    package func withdrawKeys() async throws {
        try await lockAll()
        try keeper.unlocked.flag.set(.unlocked)
    }

    @discardableResult
    package func unlock(_ request: UnlockRequest) async throws -> UnlockReach {
        guard try await keeper.usesPassphraseNow() else {
            // First, because a keyring that is still closed may open by itself later.
            try keeper.unlocked.flag.set(.unlocked)
            try await lockableHolder?.unlock(request)
            try await checkPublicKeysIfPossible()
            return .allProcesses
        }
        guard let entry = try await keeper.header()?.keys.current else { throw keeper.notInitialized }
        if request.passphrase == nil, try await lockState() == .unlocked {
            return try keeper.unlocked.inProcess(.unlocked, epoch: entry.epoch) == nil ? .allProcesses : .thisProcess
        }
        let (root, _, key): (RootKeys, KeyHeader.Slot, Secret) = try await keeper.openSlot(
            of: entry, passphrase: request.passphrase)
        let reach: UnlockReach = try await release(root, of: entry, reach: request.reach)
        // A rekey that has finished meanwhile has made these keys useless.
        guard try await keeper.header()?.keys.current.epoch == entry.epoch else { return try await unlock(request) }
        try await checkPublicKeys(openedBy: key)
        return reach
    }

    package func initialize(passphrase: Secret?) async throws -> Bool {
        guard try await keeper.header() == nil, let root = try await keeper.create(passphrase: passphrase) else {
            return false
        }
        if let entry = try await keeper.header()?.keys.current, usesPassphrase {
            _ = try await release(root, of: entry, reach: .allProcesses)
        }
        return true
    }

    package func verify(passphrase: Secret) async throws {
        guard let entry = try await keeper.header()?.keys.current else { return }
        _ = try await keeper.openSlot(of: entry, passphrase: passphrase)
    }

    package func changePassphrase(from old: Secret, to new: Secret) async throws {
        guard try await keeper.usesPassphraseNow() else {
            throw StoreError(.unsupported, "This store has no passphrase.")
        }
        try await withKeysToItself {
            guard let (stored, header) = try await keeper.header() else { throw keeper.notInitialized }
            let (_, oldSlot, oldKey): (RootKeys, KeyHeader.Slot, Secret) = try await keeper.openSlot(
                of: header.current, passphrase: old)
            let (newSlot, newKey): (KeyHeader.Slot, Secret) = try await keeper.source.changing(oldSlot, to: new)
            var entry: KeyHeader.Entry = header.current
            entry.slots = entry.slots.map { slot in
                RootKeys(opening: slot, epoch: entry.epoch, with: oldKey)?.filling(newSlot, key: newKey) ?? slot
            }
            // A copy with the old passphrase gives the keys of an unfinished rekey too, so that starts over.
            if header.next != nil { try await storage.discardPreparedRewrite() }
            let changed: KeyHeader = KeyHeader(current: entry)
            guard try await storage.replaceHeader(stored, with: changed.stored) else { throw StoreError.conflict }
            if header.next != nil {
                // It still counts as unfinished. What stands in its way is for the next rekey to report.
                _ = try? await announce(changed, stored: changed.stored, passphrase: new, forRecoveryCode: false)
            }
        }
    }

    package func changeSignals() async throws -> ChangeSignals {
        let (lock, records): (ChangeSignals, ChangeSignals?) = try await separateSignals()
        return records.map { .merging([lock, $0]) } ?? lock
    }

    package func separateSignals() async throws -> (lock: ChangeSignals, records: ChangeSignals?) {
        let keyring: ChangeSignals? = try await (keeper.source.keyring?.store as? any SignallingStore)?.changeSignals()
        let flag: ChangeSignals = try keeper.unlocked.flag.signals()
        return (keyring.map { .merging([flag, $0]) } ?? flag, try await storage.changeSignals())
    }

    package func erase() async throws {
        // A header that cannot be read is no reason to stop. At worst its key stays in the keyring.
        let entry: KeyHeader.Entry? = try? await keeper.header()?.keys.current
        // A key that does not fit a shared store suggests the wrong database, which is not this replica's to empty.
        if let entry, keeper.deviceKeyFile == nil { try await keeper.checkIsNotAnothersKey(entry) }
        // A locked keyring refuses here, while everything is still whole.
        if entry != nil { try await keeper.source.keyring?.checkErasable() }
        try await storage.erase()
        try keeper.unlocked.drop([.unlocked, .session, .base], leaving: .beforeFirstUnlock)
        try keeper.unlocked.flag.set(.unlocked)
        // A database cannot be told from a copy of it, which has the same key.
        if let slot = entry?.sourceSlot, keeper.deviceKeyFile != nil { try await keeper.source.removeKey(of: slot) }
        if entry != nil { try await keeper.source.keyring?.eraseIfUnused() }
    }

    /// Keeps two changes to the header apart.
    func withKeysToItself<Value>(_ body: () async throws -> Value) async throws -> Value {
        try await storage.locks.withLock(
            "keys", waiting: keeper.timeout, for: "a rekey or another change of keys to finish", body)
    }

    /// Work on the keys of a locked store takes its passphrase, and is refused if it has none.
    func requireUnlockedOrPassphrase() async throws {
        if try await !keeper.usesPassphraseNow(), case let state = try await lockState(), state != .unlocked {
            throw state.refusal.error
        }
    }

    private var lockableHolder: (any LockableStore)? { keeper.source.keyring?.store as? any LockableStore }

    private func release(_ root: RootKeys, of entry: KeyHeader.Entry, reach: UnlockReach) async throws -> UnlockReach {
        let found: Result<Secret, StoreError> = try await keeper.openWithDeviceKey(entry).map(\.key)
        let isShared: Bool = try keeper.unlocked.release(
            root, deviceKey: try? found.get(), toAllProcesses: reach == .allProcesses)
        return isShared ? .allProcesses : .thisProcess
    }
}
#endif
