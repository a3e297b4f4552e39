#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// Keeping to the collection that was written to.
extension KeyringStore {
    private static let keyLock: String = "spool key"

    /// Runs `body` on the store's collection, within the time that one call is allowed.
    func withItems<Value>(within timeout: Duration? = nil, _ body: (GroupItems) async throws -> Value) async throws
        -> Value
    {
        let deadline: Deadline = Deadline(after: timeout ?? context.timeout)
        do {
            return try await provider.use(until: deadline) { try await body(items(on: $0, until: deadline)) }
        } catch let error as StoreError where error == .keyringLocked {
            throw StoreError(stateWhileClosed.refusal.error.code, error.message)
        } catch let loss as LostCollection {
            // While the keyring is locked, nothing can tell that this key's private half is gone.
            let key: String = "\(context.keyFolder)/files-secret-service.pub"
            throw loss.error(
                startAgainWithout: [folder, spareFolder] + ((try? FileStatus.of(key)) == nil ? [] : [key]))
        }
    }

    /// Why the collection cannot be found, or nil if it can.
    func loss() async throws -> LostCollection? {
        let deadline: Deadline = Deadline(after: context.timeout)
        do {
            _ = try await provider.use(until: deadline) { try await items(on: $0, until: deadline) }
            return nil
        } catch let loss as LostCollection {
            return loss
        }
    }

    /// Marks the collection with the pending changes' key, and notes it. This comes before the first write, so that no item is
    /// ever in a collection that the store does not know of.
    func claim(_ keyring: Keyring) async throws {
        let collection: ItemCollection = keyring.collection
        if collection.isClaimed.load(ordering: .relaxed), pendingKey.hasFile { return }
        try await keyring.requireUnlocked()
        try await withLock(Self.keyLock, until: keyring.deadline) {
            // Another process may have been first, and with another collection.
            guard try note.status() == collection.circumstances.note else { throw collection.doubt() }
            let old: CollectionNote? = try await note.read()
            let publicKey: [UInt8]? = try await pendingKey.establish(in: keyring, noted: old?.publicKey) {
                // After a kill, the new key must not make it look like another collection.
                if old != nil { try await note.write(keyring.note(publicKey: nil)) }
            }
            try await note.write(keyring.note(publicKey: publicKey ?? old?.publicKey))
        }
        collection.isClaimed.store(true, ordering: .relaxed)
    }

    func finder(on link: ProviderLink, until deadline: Deadline) throws -> CollectionFinder {
        CollectionFinder(
            link: link, deadline: deadline, pendingKey: pendingKey,
            circumstances: ItemCollection.Circumstances(note: try note.status(), link.events))
    }

    /// Costs one `stat` while nothing has changed.
    private func items(on link: ProviderLink, until deadline: Deadline) async throws -> GroupItems {
        func items(in collection: ItemCollection) -> GroupItems {
            GroupItems(
                keyring: Keyring(link: link, collection: collection, deadline: deadline), group: context.group,
                names: names)
        }

        if let known = link.collection.withLock({ $0 }), known.holds(note: try note.status(), link.events) {
            return items(in: known)
        }
        let finder: CollectionFinder = try finder(on: link, until: deadline)
        let noted: CollectionNote? = try await note.read()
        link.events.forgetAll()
        let found: ItemCollection
        do {
            found = try await finder.find(noted)
        } catch is LostCollection where (try? note.status()) != finder.circumstances.note {
            throw BusError(name: "NoSuchObject", description: "the store keeps changing its collection")
        }
        if case .own = found.standing {
            try await pending.accountForMarks(dataIsLost: note.isDataLost)
            // A read must go on when the disk is full. The collection is then looked for again next time.
            if noted == nil, pendingKey.hasFile { try? await adopt(items(in: found)) }
        }
        link.collection.withLock { $0 = found }
        return items(in: found)
    }

    /// Notes the collection and the names of a store that release 1.0.0 wrote. It changes nothing in the keyring.
    private func adopt(_ items: GroupItems) async throws {
        let keyring: Keyring = items.keyring
        try await names.fillIn(items.own())
        let readable: [KeyringItem] = try await pendingKey.items(in: keyring).filter { !$0.isLocked }
        let publicKey: [UInt8]? = try await pendingKey.fittingKey(
            among: pendingKey.privateKeys(of: readable, in: keyring))
        try await withLock(Self.keyLock, until: Deadline(after: .zero)) {
            if try await note.read() == nil { try await note.write(keyring.note(publicKey: publicKey)) }
        }
    }
}

extension Keyring {
    fileprivate func note(publicKey: [UInt8]?) async throws -> CollectionNote {
        CollectionNote(
            provider: link.kind.rawValue, path: collection.path,
            label: String(try await property("Label").text().prefix(200)),
            publicKey: publicKey)
    }
}
#endif
