#if SecretService
import Keyberth
import KeyberthPluginKit

/// One access group's secrets in the Secret Service: in the collection that was the default at their first write.
final class KeyringStore: ClosableStore {
    let capabilities: Capabilities = {
        var capabilities: Capabilities = Capabilities(protection: [
            .whenUnlocked: .advisory, .writableWhenLocked: .advisory, .afterFirstUnlock: .provider,
        ])
        capabilities.thisDeviceOnly = .advisory
        capabilities.requiresPresence = .advisory
        return capabilities
    }()

    let context: BackendContext
    let folder: String
    /// The store's folder in the key folder, for what must outlast the data folder.
    let spareFolder: String
    let provider: Provider
    let flag: LockFlag
    let pending: PendingFolder
    let pendingKey: PendingKey
    let note: NoteFiles
    let names: WrittenNames
    private let locks: LockFile

    init(_ context: BackendContext) {
        self.context = context
        folder = "\(context.dataFolder)/keyring"
        spareFolder = "\(context.keyFolder)/keyring"
        provider = Provider(environment: context.environment, timeout: context.timeout)
        flag = LockFlag("\(folder)/lock-state")
        locks = LockFile("\(folder)/locks")
        // The two have different names, because the key folder can be the data folder.
        pending = PendingFolder(
            path: "\(folder)/pending", marks: "\(spareFolder)/waiting", locks: locks, timeout: context.timeout)
        pendingKey = PendingKey(folder: folder, group: context.group, timeout: context.timeout)
        note = NoteFiles(
            main: "\(folder)/\(NoteFiles.name)", spare: "\(spareFolder)/\(NoteFiles.name)", timeout: context.timeout)
        names = WrittenNames(path: "\(folder)/names", timeout: context.timeout)
    }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        do {
            let result: (GroupItems.Found, SecretDetails)? = try await withItems { items in
                if try pending.exists { try await finishPending(in: items)[PendingFolder.name(of: id)]?.rethrow() }
                guard let found = try await items.find(id) else { return nil }
                if found.superseded.contains(where: { $0.stamp != nil }) { await repair(id, in: items) }
                return (found, try await items.details(of: found.item))
            }
            guard let (found, details) = result else { return .missing }
            guard try allowsUse(of: details.protection) else { return .temporarilyUnavailable(.locked) }
            return .value(
                StoredSecret(value: try found.item.value(of: found.text), details: details, version: found.version))
        } catch let error as StoreError where error.isTemporary {
            if error.code != .timedOut, await awaitsRemoval(id) { return .missing }
            return try ReadOutcome(catching: error)
        }
    }

    @discardableResult
    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        try capabilities.check(details)
        guard value.count <= 1088 << 10 else {
            throw StoreError(.tooLarge, "The secret has \(value.count) bytes, over the limit of 1088 KiB.")
        }
        let mayWait: Bool = details.protection == .writableWhenLocked
        guard try mayWait || allowsUse(of: details.protection) else { throw UnavailableReason.locked.error }
        let text: Secret = ValueEncoding.encode(value, for: id)
        return try await StoreError.writing {
            do {
                return try await change(id, expecting: expected) { items in
                    let old: GroupItems.Found? = try await items.find(id)
                    try (old?.version ?? .absent).check(against: expected)
                    try await claim(items.keyring)
                    return try await items.put(text, as: id, details: details, over: old)
                }
            } catch let error as StoreError where error.isTemporary && mayWait && expected == nil {
                return try await postpone(value, to: id, details: details, because: error)
            }
        }
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await StoreError.writing {
            do {
                try await change(id, expecting: expected) { items in
                    if expected != nil { try await (items.find(id)?.version ?? .absent).check(against: expected) }
                    // With the pending changes' key deleted, the last item would take along all that marks the collection.
                    if case .own(let proof) = items.keyring.collection.standing, proof != pendingKey.attributes {
                        try await claim(items.keyring)
                    }
                    try await items.remove(id)
                }
            } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true && expected == nil {
                try await journalRemoval(of: id)
            }
        }
    }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await withItems { items in
            var stuck: [SecretID] = []
            for change in try await finishPending(in: items).values {
                guard let id = change.id, id.service == service ?? id.service, id.account == account ?? id.account
                else { continue }
                if change.error.isTemporary { throw change.error }
                stuck.append(id)
            }
            let stored: [SecretListing] = try await items.list(service: service, account: account)
            return stored.filter { !stuck.contains($0.id) }
                + stuck.map { id in
                    var details: SecretDetails = SecretDetails(protection: .writableWhenLocked, thisDeviceOnly: true)
                    // A save over the change keeps what is listed, and presence and expiry are among the attributes.
                    if let old = stored.first(where: { $0.id == id })?.details {
                        (details.label, details.attributes) = (old.label, old.attributes)
                    }
                    return SecretListing(id: id, details: details)
                }
        }
    }

    func close() { provider.close() }

    /// Runs `body` under a lock that all of the group's processes share.
    func withLock<Value>(_ name: String, until deadline: Deadline, _ body: () async throws -> Value) async throws
        -> Value
    {
        guard let held = try await locks.lock(name, until: deadline) else {
            throw deadline.missed(waitingFor: "another process to finish with the keyring")
        }
        defer { held.release() }
        return try await body()
    }

    /// Runs `body` under the secret's lock, after any change to it that was waiting.
    private func change<Value>(
        _ id: SecretID, expecting expected: SecretVersion?, _ body: (GroupItems) async throws -> Value
    ) async throws -> Value {
        let name: String = PendingFolder.name(of: id)
        return try await withItems { items in
            _ = try await finishPending(in: items)
            return try await withLock(name, until: items.keyring.deadline) {
                let stuck: Stuck? = try await finish(name, in: items)
                if expected != nil || stuck?.error.code != .damaged { try stuck?.rethrow() }
                let value: Value = try await body(items)
                if let stuck { try await pending.discard(stuck.entry) }
                return value
            }
        }
    }

    /// A read does not wait for a writer, and does not fail because tidying up did.
    private func repair(_ id: SecretID, in items: GroupItems) async {
        try? await withLock(PendingFolder.name(of: id), until: Deadline(after: .zero)) { try await items.repair(id) }
    }
}
#endif
