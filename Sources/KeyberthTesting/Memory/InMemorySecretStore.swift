public import Keyberth
import Synchronization

/// A secret store in memory, with every protection class and a journal of its own.
public final class InMemorySecretStore: LockableStore, JournalingStore, VolatileStore {
    /// Every setting is accepted, and is advisory.
    public let capabilities: Capabilities
    /// The session journal, also in memory.
    public let journal: any SessionJournal

    private let manualLock: ManualLock
    private let faults: Faults
    private let items: Mutex<[SecretID: StoredSecret]> = Mutex([:])

    /// Makes an empty store that obeys `lock` and fails as `faults` says.
    public init(lock: ManualLock = ManualLock(), faults: Faults = Faults()) {
        var capabilities: Capabilities = Capabilities(
            protection: Dictionary(uniqueKeysWithValues: Protection.all.map { ($0, .advisory) }))
        capabilities.thisDeviceOnly = .advisory
        capabilities.requiresPassphrase = .advisory
        capabilities.requiresPresence = .advisory
        self.capabilities = capabilities
        self.faults = faults
        journal = InMemoryJournal(faults: faults)
        manualLock = lock
    }

    /// Reads a secret, if its class allows that now.
    public func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        try faults.read(.read) {
            guard let item = items.withLock({ $0[id] }) else { return .missing }
            let state: LockState = manualLock.state
            return item.details.protection.allowsReading(in: state)
                ? .value(item) : .temporarilyUnavailable(state.refusal)
        }
    }

    /// Adds or replaces a secret, if the class given allows that now.
    @discardableResult
    public func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        try capabilities.check(details)
        try Limits.check(value.count, of: "record", against: Limits.record)
        return try faults.run(.write) {
            let state: LockState = manualLock.state
            guard details.protection.allowsWriting(in: state) else { throw state.refusal.error }
            let item: StoredSecret = StoredSecret(value: value, details: details, version: .random())
            try replace(id, with: item, expecting: expected)
            return item.version
        }
    }

    /// Removes a secret, in any lock state.
    public func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try faults.run(.remove) { try replace(id, with: nil, expecting: expected) }
    }

    /// Lists secrets, in any lock state.
    public func list(service: String?, account: String?) async throws -> [SecretListing] {
        try faults.run(.read) {
            items.withLock { $0 }.compactMap { id, item in
                id.service == service ?? id.service && id.account == account ?? id.account
                    ? SecretListing(id: id, details: item.details) : nil
            }
        }
    }

    /// The manual lock's state.
    public func lockState() async -> LockState { manualLock.state }
    /// Locks the manual lock.
    public func lock() async { manualLock.lock() }
    /// Returns the manual lock to the state before the first unlock.
    public func lockAll() async { manualLock.lockAll() }

    /// Unlocks the manual lock. No passphrase is needed.
    @discardableResult
    public func unlock(_ request: UnlockRequest) async -> UnlockReach {
        manualLock.unlock()
        return .thisProcess
    }

    private func replace(_ id: SecretID, with item: StoredSecret?, expecting expected: SecretVersion?) throws {
        try items.withLock { items in
            try (items[id]?.version ?? .absent).check(against: expected)
            items[id] = item
        }
    }
}
