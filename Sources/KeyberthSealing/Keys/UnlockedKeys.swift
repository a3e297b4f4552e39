#if Sodium
import Keyberth
import KeyberthPluginKit
import Synchronization

/// Where class keys stay while they are unlocked: in the kernel for every process, or in this process alone.
///
/// Nothing that came from the kernel is kept. What this process holds is wiped as soon as it sees that any process
/// has locked the store.
final class UnlockedKeys: Sendable {
    private struct Held {
        let epoch: Int64
        let keys: Secret
        let counts: LockFlag.Counts
    }

    let flag: LockFlag
    private let folder: String
    private let backend: String
    private let held: Mutex<[KeyTier: Held]> = Mutex([:])
    private let kernel: Mutex<[KeyTier: KernelKey]> = Mutex([:])
    private let warn: @Sendable (Finding) -> Void

    init(_ context: BackendContext, needsFolder: Bool = true) {
        folder = context.dataFolder
        backend = context.settings.backend.lowercased()
        warn = context.warn
        flag = LockFlag(of: context, needsFolder: needsFolder)
    }

    func inProcess(_ tier: KeyTier, epoch: Int64) throws -> Secret? {
        let counts: LockFlag.Counts = try flag.counts()
        return held.withLock { held in
            if held.isEmpty { return nil }
            if let keys = held[.unlocked], keys.counts != counts { held[.unlocked] = nil }
            guard let keys = held[tier] else { return nil }
            if tier == .session, keys.counts.fullLocks != counts.fullLocks {
                held[tier] = nil
                return nil
            }
            return keys.epoch == epoch ? keys.keys : nil
        }
    }

    func anywhere(_ tier: KeyTier, epoch: Int64) throws -> Secret? {
        if let keys = try inProcess(tier, epoch: epoch) { return keys }
        guard let (keys, locks) = try kernel.withLock({ $0[tier] })?.keys(of: epoch) ?? kernelKey(tier).keys(of: epoch)
        else { return nil }
        if try flag.counts().locks(taking: tier) == locks { return keys }
        // A lock from a sandbox has voided these keys, and could not remove them. Or an unlock is under way.
        try? flag.changing(waiting: .zero) { record in
            let key: KernelKey = try kernelKey(tier)
            if let stored = key.keys(of: epoch), stored.locks != record.counts.locks(taking: tier) { try key.remove() }
        }
        return nil
    }

    /// `counts` are from before the keys were opened, so that a lock that came meanwhile still takes them.
    func hold(_ tier: KeyTier, of root: RootKeys, deviceKey: Secret?, since counts: LockFlag.Counts) {
        let keys: Held = Held(epoch: root.epoch, keys: root.keys(tier, deviceKey: deviceKey), counts: counts)
        held.withLock { $0[tier] = keys }
    }

    func forgetOwnKeys() { held.withLock { $0 = [:] } }

    /// Leaves the keys in the kernel or else in this process, and says whether the kernel took them.
    func release(_ root: RootKeys, deviceKey: Secret?, toAllProcesses: Bool) throws -> Bool {
        // A lock comes wholly before this or wholly after, so none returns with keys left behind it.
        try flag.changing { record in
            let isShared: Bool = try toAllProcesses && share(root, deviceKey: deviceKey, in: record)
            if !isShared {
                for tier in KeyTier.allCases { hold(tier, of: root, deviceKey: deviceKey, since: record.counts) }
            }
            // The keys are the lock here. Setting the flag only wakes those who watch, so a full disk may refuse it.
            try? record.set(.unlocked)
            return isShared
        }
    }

    /// Makes whatever is unlocked open these epochs, and unlocks nothing else.
    func carryOver(to roots: [(root: RootKeys, deviceKey: Secret?)]) throws {
        for tier in KeyTier.allCases {
            try kernelKey(tier).replace(roots.map { ($0.root.epoch, $0.root.keys(tier, deviceKey: $0.deviceKey)) })
            guard roots.count == 1, let (root, deviceKey) = roots.first else { continue }
            if let counts = held.withLock({ $0[tier]?.counts }) {
                hold(tier, of: root, deviceKey: deviceKey, since: counts)
            }
        }
    }

    /// Takes the tiers from every process, and sets the flag to `state`.
    func drop(_ tiers: [KeyTier], leaving state: LockState) throws {
        let isWhole: Bool
        do {
            isWhole = try flag.changing { record in
                let outcome: Result<Void, any Error> = Result { try record.set(state) }
                let isWhole: Bool = try remove(tiers, listedIn: record)
                try outcome.get()
                return isWhole
            }
        } catch let error as StoreError {
            _ = try remove(tiers, listedIn: nil)
            throw StoreError(error.code, "The lock did not reach every process. \(error.message)")
        }
        guard !isWhole else { return }
        warn(
            Finding(
                .warning, "lock",
                "The lock did not reach the unlocked keys in the kernel keyring, which this process may not use. "
                    + "Keyberth refuses them from now on, but other programs of the user can still read them.",
                remedy: "Lock again as the user who unlocked, outside any sandbox."))
    }

    private func share(_ root: RootKeys, deviceKey: Secret?, in record: LockRecord) throws -> Bool {
        var list: KernelKeyList = try KernelKeyList(record)
        defer { list.save() }
        // With the device key at hand, the base keys need no unlock.
        for tier in KeyTier.allCases where tier != .base || deviceKey == nil {
            let (key, keys): (KernelKey, Secret) = (try kernelKey(tier), root.keys(tier, deviceKey: deviceKey))
            guard key.store([(root.epoch, keys)], locks: record.counts.locks(taking: tier)) else { return false }
            list.add(key.find(), of: tier)
        }
        return true
    }

    /// Returns false if a key is known to stay in the kernel.
    private func remove(_ tiers: [KeyTier], listedIn record: LockRecord?) throws -> Bool {
        held.withLock { for tier in tiers { $0[tier] = nil } }
        for tier in tiers { try kernelKey(tier).remove() }
        if tiers.contains(.session) { try KernelKey("\(try stem()):\(HardwareKeys.kernelName)").remove() }
        guard var list = try record.map(KernelKeyList.init) else { return true }
        for tier in tiers {
            for serial in list.serials(of: tier) where KernelKey.remove(serial: serial, of: tier) {
                list.remove(serial, of: tier)
            }
        }
        list.save()
        return !list.isFromThisBoot || tiers.allSatisfy { list.serials(of: $0).isEmpty }
    }

    private func stem() throws -> String {
        try StoreError.translating { try KernelKey.stem(backend: backend, folder: folder) }
    }

    /// The key for the folder that the path leads to now.
    private func kernelKey(_ tier: KeyTier) throws -> KernelKey {
        let name: String = "\(try stem()):\(tier)"
        return kernel.withLock { kernel in
            let key: KernelKey = kernel[tier].flatMap { $0.name == name ? $0 : nil } ?? KernelKey(name)
            kernel[tier] = key
            return key
        }
    }
}

extension LockFlag.Counts {
    fileprivate func locks(taking tier: KeyTier) -> UInt64 {
        tier == .unlocked ? locks : tier == .session ? fullLocks : 0
    }
}
#endif
