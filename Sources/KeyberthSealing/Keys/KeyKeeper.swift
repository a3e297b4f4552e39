#if Sodium
import Keyberth
import KeyberthPluginKit
import Synchronization

/// Opens a store's keys, and hands out a class key only when the lock state allows.
final class KeyKeeper: Sendable {
    private struct Loaded {
        let keyset: Keyset
        /// The storage's version from before the header was read.
        let version: UInt64?
    }

    let storage: any SealedStorage
    let versions: (any VersionedStorage)?
    let group: String
    /// The folder of a storage that is not shared.
    let localFolder: String?
    let source: KeySource
    let unlocked: UnlockedKeys
    /// Nil in a shared store, which has no device key.
    let deviceKeyFile: KeyFile?
    let timeout: Duration
    let warn: @Sendable (Finding) -> Void
    let isSharedGroup: Bool
    /// Whether the user provides the key, in a file or a credential.
    let isKeyGiven: Bool
    private let sawPassphrase: Atomic<Bool> = Atomic(false)
    private let loaded: Mutex<Loaded?> = Mutex(nil)

    init(storage: any SealedStorage, context: BackendContext, isShared: Bool) async throws {
        self.storage = storage
        versions = storage as? any VersionedStorage
        group = context.group
        localFolder = isShared ? nil : context.dataFolder
        source = try await KeySource(context, isShared: isShared)
        // A replica may have no folder to write to, and then nothing can have locked it.
        unlocked = UnlockedKeys(context, needsFolder: !isShared || !source.needsNoUnlock)
        deviceKeyFile =
            isShared ? nil : KeyFile(path: "\(context.keyFolder)/\(KeyFile.deviceKeyName)", subject: "device key")
        timeout = context.timeout
        warn = context.warn
        isSharedGroup = context.isSharedGroup
        isKeyGiven = context.settings.keyFile != nil || source.name == "systemd-credential"
    }

    /// The keys last seen, which the storage may since have replaced. Nil if the store has not been made.
    func keyset() async throws -> Keyset? {
        if let known = loaded.withLock({ $0 }), known.version == headerVersion { return known.keyset }
        return try await reload()
    }

    /// The keys of the header as it is now.
    @discardableResult
    func reload() async throws -> Keyset? {
        let version: UInt64? = headerVersion
        guard let entry = try await header()?.keys.current else {
            loaded.withLock { $0 = nil }
            // A shared group must not come to lack the PIN that its apps have.
            if source.isPassphrase || (source.hardware != nil && isSharedGroup) { throw notInitialized }
            return nil
        }
        var keyset: Keyset? = loaded.withLock { $0?.keyset }
        // An unlock puts back public keys that were replaced, under the same epoch.
        if keyset?.entry.publicKeys != entry.publicKeys { keyset = nil }
        if keyset?.entry.sourceSlot?.source != entry.sourceSlot?.source { keyset = nil }
        if keyset?.epoch != entry.epoch || (try? keyset?.deviceKey.get()) == nil { keyset = try await open(entry) }
        loaded.withLock { $0 = keyset.map { Loaded(keyset: $0, version: version) } }
        return keyset
    }

    /// The keys to write with. A store that needs no passphrase is made here.
    func keysetForWriting() async throws -> Keyset {
        while true {
            if let keyset = try await keyset() {
                if keyset.ownership == nil { await recordOwner(of: keyset) }
                return keyset
            }
            _ = try await create(passphrase: nil)
            try Task.checkCancellation()
        }
    }

    /// The key that opens a record, or why it cannot be had now.
    func key(for details: SecretDetails, in keyset: Keyset) async throws -> ReadOutcome<Secret> {
        let tier: KeyTier = details.protection.tier
        let keys: Secret
        if tier == .base {
            keys = keyset.alwaysKeys
        } else if source.takesPassphrase(for: keyset.entry) {
            guard let found = try unlocked.anywhere(tier, epoch: keyset.epoch) else {
                let hasSession: Bool = try tier == .unlocked && unlocked.anywhere(.session, epoch: keyset.epoch) != nil
                return .temporarilyUnavailable(hasSession ? .locked : .beforeFirstUnlock)
            }
            keys = found
        } else {
            let held: Secret? = try unlocked.inProcess(tier, epoch: keyset.epoch)
            let state: LockState = try unlocked.flag.state()
            guard details.protection.allowsReading(in: state) else { return .temporarilyUnavailable(state.refusal) }
            keys = if let held { held } else { try await fetch(tier, of: keyset) }
        }
        return .value(try keyset.key(for: details, in: keys, hasTwoClasses: tier == .unlocked))
    }

    func header() async throws -> (stored: StoredHeader, keys: KeyHeader)? {
        guard let stored = try await storage.header() else { return nil }
        let keys: KeyHeader = try KeyHeader(stored, of: storage.name)
        sawPassphrase.store(source.takesPassphrase(for: keys.current), ordering: .relaxed)
        return (stored, keys)
    }

    /// Whether a device's key has a PIN is in the header, so this is as of the last reading of that.
    var usesPassphrase: Bool { source.isPassphrase || sawPassphrase.load(ordering: .relaxed) }

    func usesPassphraseNow() async throws -> Bool {
        if source.hardware != nil { _ = try await header() }
        return usesPassphrase
    }

    var notInitialized: StoreError {
        StoreError(
            .notInitialized,
            "There is no store yet at \(storage.name). "
                + "Make it\(source.isPassphrase ? ", with its passphrase," : "") by `keyberth init`.")
    }

    func replacedPublicKey(_ severity: Finding.Severity) -> Finding {
        Finding(
            severity, "keys", "The class B public key of \(storage.name) was replaced.",
            remedy: "Run `keyberth unlock`, which puts the right one back.")
    }

    private var headerVersion: UInt64? { versions?.version(ofAccount: nil) }

    private func open(_ entry: KeyHeader.Entry) async throws -> Keyset {
        _ = try slot(in: entry)
        // This makes the flag's file, so that a lock will need no free space.
        _ = try unlocked.flag.counts()
        let device: Result<(key: Secret, base: Secret), StoreError> = try await openWithDeviceKey(entry)
        var base: Secret? = try? device.get().base
        // A provider is asked even when the device key would do, so that nothing is written once its key is lost.
        if !source.takesPassphrase(for: entry), source.needsNoUnlock || base == nil {
            base = try await openSlot(of: entry, passphrase: nil).root.keys(.base, deviceKey: nil)
        }
        guard let base = try base ?? unlocked.anywhere(.base, epoch: entry.epoch) else {
            throw UnavailableReason.beforeFirstUnlock.error
        }
        let keyset: Keyset = try Keyset(entry, base: base, deviceKey: device.map(\.key))
        try checkOwner(of: keyset)
        try await (storage as? any RelocatableStorage)?.recognize(identity: keyset.origin)
        return keyset
    }

    private func fetch(_ tier: KeyTier, of keyset: Keyset) async throws -> Secret {
        let counts: LockFlag.Counts = try unlocked.flag.counts()
        let root: RootKeys = try await openSlot(of: keyset.entry, passphrase: nil).root
        let deviceKey: Secret? = try? keyset.deviceKey.get()
        // A keyring can be unlocked without Keyberth, and a reboot lifts an advisory lock.
        if !keyset.wasCompared.exchange(true, ordering: .relaxed),
            root.mended(keyset.entry, deviceKey: deviceKey) != nil
        {
            warn(replacedPublicKey(.warning))
        }
        // What the keyring guards is fetched for each use, so that its lock is the store's.
        if source.needsNoUnlock { unlocked.hold(tier, of: root, deviceKey: deviceKey, since: counts) }
        return root.keys(tier, deviceKey: deviceKey)
    }
}
#endif
