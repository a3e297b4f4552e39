#if SecretService
import FoundationEssentials
import Keyberth
import KeyberthPluginKit

/// Changes that are accepted while the keyring is closed, and made in it later by whichever process comes first.
extension KeyringStore: LockedWritingStore {
    /// A waiting change that cannot be made. It hides the keyring's older value until it is replaced.
    struct Stuck: Sendable {
        let entry: PendingFolder.Entry
        let error: StoreError

        var id: SecretID? { try? entry.change.get().id }

        func rethrow() throws { throw error }
    }

    func prepareForLockedWrites() async throws {
        do {
            try await withItems { items in
                items.keyring.collection.isClaimed.store(false, ordering: .relaxed)
                try await claim(items.keyring)
                // KeePassXC can withhold the private key, and then a file that is missing cannot be made again.
                if try await pendingKey.publicKey() == nil { throw StoreError.keyringLocked }
            }
        } catch let error as StoreError where error.isTemporary {
            guard try await pendingKey.publicKey() != nil else { throw error }
        }
    }

    /// Checks the public key's file against the keyring, mends it, and throws if it had been replaced.
    func checkPendingKey(in keyring: Keyring) async throws {
        if try await isPendingKeyReplaced(in: keyring) {
            keyring.collection.isClaimed.store(false, ordering: .relaxed)
            try await claim(keyring)
        }
        try await pendingKey.reportReplacement()
    }

    func isPendingKeyReplaced(in keyring: Keyring) async throws -> Bool {
        guard pendingKey.hasFile else { return false }
        let items: [KeyringItem] = try await pendingKey.items(in: keyring)
        if items.contains(where: \.isLocked) { return false }
        return try await pendingKey.isReplaced(
            given: pendingKey.privateKeys(of: items, in: keyring), noted: note.read()?.publicKey)
    }

    func postpone(_ value: Secret, to id: SecretID, details: SecretDetails, because obstacle: StoreError) async throws
        -> SecretVersion
    {
        let content: PendingChange.Content = PendingChange.Content(
            value: value, details: details, salt: Sodium.randomBytes(ItemStamp.saltSize))
        guard let key = try await pendingKey.publicKey(),
            let change = PendingChange.write(content, to: id, sealedTo: key)
        else {
            throw StoreError(
                obstacle.code, "\(obstacle.message) Writing without it works after one write while it is open.")
        }
        // Nothing is sealed to a key that may be a stranger's.
        if let noted = try await note.read()?.publicKey, noted != key {
            throw StoreError(
                obstacle.code,
                "\(obstacle.message) It cannot wait in a file, because \(PlainText.printable(pendingKey.path)) has changed."
            )
        }
        try await pending.put(change)
        return ItemStamp.version(of: ValueEncoding.encode(value, for: id), salt: content.salt)
    }

    func journalRemoval(of id: SecretID) async throws {
        let now: UInt64 = UInt64(max(0, Date().timeIntervalSince1970))
        try await pending.put(PendingChange(id: id, action: .remove(time: now)))
    }

    func awaitsRemoval(_ id: SecretID) async -> Bool {
        guard case .remove = try? await pending.entry(named: PendingFolder.name(of: id))?.change.get().action else {
            return false
        }
        return true
    }

    /// Makes every waiting change, and returns by name those that cannot be made.
    func finishPending(in items: GroupItems) async throws -> [String: Stuck] {
        guard try pending.exists else { return [:] }
        try await items.keyring.requireUnlocked()
        var stuck: [String: Stuck] = [:]
        for name in try await pending.names() {
            stuck[name] = try await withLock(name, until: items.keyring.deadline) { try await finish(name, in: items) }
        }
        return stuck
    }

    /// Makes one waiting change, under its lock. After a kill it is made again, to the same effect.
    func finish(_ name: String, in items: GroupItems) async throws -> Stuck? {
        guard let entry = try await pending.entry(named: name) else { return nil }
        do {
            let change: PendingChange = try entry.change.get()
            switch change.action {
            case .remove(let time): try await items.remove(change.id, asOf: time)
            case .write(let box):
                let content: PendingChange.Content = try await change.open(
                    box, with: pendingKey.privateKeys(in: items.keyring))
                let old: GroupItems.Found? = try await items.find(change.id)
                if old?.item.isForeign(andLaterThan: entry.time) == true { break }
                try await items.put(
                    ValueEncoding.encode(content.value, for: change.id), as: change.id,
                    details: entry.followsRemoval ? content.details.resolved(over: nil) : content.details,
                    salt: content.salt, over: old)
            }
        } catch let error as StoreError where error.code == .damaged || error.code == .newerFormat || error == .declined
        {
            return Stuck(entry: entry, error: error)
        } catch let error as StoreError where error == .keyringLocked {
            // If the collection is open, the provider withholds just this item or the pending changes' key.
            try await items.keyring.requireUnlocked()
            return Stuck(entry: entry, error: error)
        }
        try await pending.discard(entry)
        return nil
    }
}
#endif
