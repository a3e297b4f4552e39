#if SecretService
import Keyberth
import KeyberthBus
import KeyberthSealing

/// One access group's secrets in the open collection. Whoever changes a secret holds its lock.
struct GroupItems: Sendable {
    /// A secret as the keyring holds it.
    struct Found: Sendable {
        let item: KeyringItem
        let text: Secret
        let version: SecretVersion
        /// Duplicates, oldest first.
        let superseded: [KeyringItem]
        /// The provider's epoch before any of this was read.
        let epoch: Int
    }

    private typealias Attribute = KeyringItem.Attribute

    let keyring: Keyring
    let group: String

    /// Takes one round trip if the item was seen before, and the provider has announced no change since.
    func find(_ id: SecretID) async throws -> Found? {
        if let found = try await findAgain(id) { return found }
        let epoch: Int = keyring.events.epoch
        var items: [KeyringItem] = try await all(id)
        guard let item = items.popLast() else { return nil }
        let text: Secret = try await keyring.text(of: item)
        // gnome-keyring can give a deleted item's path to a new one.
        if keyring.events.epoch != epoch, try await keyring.items(at: [item.path]).first?.attributes != item.attributes
        {
            throw BusError(name: "NoSuchObject", description: "the item keeps changing")
        }
        let version: SecretVersion = item.version(of: text)
        keyring.events.remember(items.isEmpty ? .init(item: item, version: version) : nil, as: id, since: epoch)
        return Found(item: item, text: text, version: version, superseded: items, epoch: epoch)
    }

    /// Stores `text` in place of `old`. With `salt`, it gets the version that was promised for it.
    ///
    /// The details are fixed when an item is made. So new details go into a new item, which counts from the moment it
    /// exists, and the old one is deleted after that. A kill at any point leaves a value with its own protection.
    @discardableResult
    func put(_ text: Secret, as id: SecretID, details: SecretDetails, salt: [UInt8]? = nil, over old: Found?)
        async throws -> SecretVersion
    {
        try old?.item.checkFormat()
        let details: SecretDetails = details.resolved(over: try? old?.item.details())
        for duplicate in old?.superseded ?? [] { try await keyring.delete(duplicate) }
        if let old, let stamp = old.item.stamp, stamp.details == details, stamp.salt == salt ?? stamp.salt {
            try await keyring.setText(text, of: old.item)
            let version: SecretVersion = old.item.version(of: text)
            keyring.events.remember(.init(item: old.item, version: version), as: id, since: old.epoch)
            return version
        }
        let stamp: ItemStamp = ItemStamp(
            serial: (old?.item.stamp?.serial ?? 0) + 1, salt: salt ?? Sodium.randomBytes(ItemStamp.saltSize),
            details: details)
        var attributes: [String: String] = old?.item.inheritedAttributes ?? [:]
        attributes.merge(Self.query(id)) { $1 }
        attributes[Attribute.group] = group
        attributes[Attribute.stamp] = stamp.attribute
        keyring.events.remember(nil, as: id, since: 0)
        try await keyring.add(text, label: details.label ?? "\(id.account) (\(id.service))", attributes: attributes)
        do {
            if let old { try await keyring.delete(old.item) }
        } catch let error as StoreError where error == .keyringLocked && old?.item.stamp != nil {
            // The new item outranks it already, and the next read deletes it.
        }
        return ItemStamp.version(of: text, salt: stamp.salt)
    }

    /// Deletes the item that counts last, so that a kill cannot bring an older value back.
    /// With `time`, what another client wrote after it is spared.
    func remove(_ id: SecretID, asOf time: UInt64 = .max) async throws {
        for item in try await all(id) where !item.isForeign || item.modified <= time { try await keyring.delete(item) }
        keyring.events.remember(nil, as: id, since: 0)
    }

    /// Deletes Keyberth's superseded items. Another client's go only when the secret is written or removed.
    func repair(_ id: SecretID) async throws {
        for item in try await all(id).dropLast() where item.stamp != nil { try await keyring.delete(item) }
    }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        var query: [String: String] = service.map { [Attribute.service: $0] } ?? [Attribute.group: group]
        query[Attribute.account] = account
        guard query.values.allSatisfy({ !$0.utf8.contains(0) }) else { return [] }
        let items: [KeyringItem] = try await keyring.items(with: query).filter { $0.isVisible(to: group) }
        // A damaged item is listed, under the strictest settings, so that it does not look missing.
        let unknown: SecretDetails = SecretDetails(protection: .whenUnlocked, thisDeviceOnly: true)
        return Dictionary(grouping: items, by: \.id).compactMap { id, items in
            id.map { SecretListing(id: $0, details: (try? items.oldestFirst().last?.details()) ?? unknown) }
        }
    }

    /// Every item that Keyberth wrote for the group.
    func own() async throws -> [KeyringItem] { try await keyring.items(with: [Attribute.group: group]) }

    private func all(_ id: SecretID) async throws -> [KeyringItem] {
        try await keyring.items(with: Self.query(id)).filter { $0.isVisible(to: group) }.oldestFirst()
    }

    /// The provider sends its signals before it answers a later call, so no change to the item's attributes can hide
    /// behind the reply. A value that differs from the known one is looked up afresh all the same.
    private func findAgain(_ id: SecretID) async throws -> Found? {
        guard let (known, paths, epoch) = keyring.events.recall(id) else { return nil }
        do {
            if !paths.isEmpty {
                let suspects: [KeyringItem] = try await keyring.items(at: paths)
                keyring.events.clear(suspects: suspects, asOf: epoch)
                if suspects.contains(where: { $0.id == id }) { return nil }
            }
            let text: Secret = try await keyring.text(of: known.item)
            guard keyring.events.epoch == epoch, known.item.version(of: text) == known.version else { return nil }
            return Found(item: known.item, text: text, version: known.version, superseded: [], epoch: epoch)
        } catch let error as BusError where error.isObjectGone {
            keyring.events.forgetAll()
            return nil
        }
    }

    private static func query(_ id: SecretID) -> [String: String] {
        [Attribute.service: id.service, Attribute.account: id.account]
    }
}
#endif
