#if SecretService
import Keyberth
import KeyberthBus

/// One access group's secrets in the open collection. Whoever changes a secret holds its lock.
struct GroupItems: Sendable {
    /// A secret as the keyring holds it.
    struct Found: Sendable {
        let item: KeyringItem
        let text: Secret
        let version: SecretVersion
        /// Duplicates, oldest first.
        let superseded: [KeyringItem]
        /// The count of the provider's signals before any of this was read.
        let signalCount: Int
    }

    private typealias Attribute = KeyringItem.Attribute

    let keyring: Keyring
    let group: String
    let names: WrittenNames

    /// Takes one round trip if the item was seen before, and the provider has announced no change since.
    func find(_ id: SecretID) async throws -> Found? {
        if let found = try await findAgain(id) { return found }
        let signalCount: Int = keyring.events.signalCount
        var items: [KeyringItem] = try await all(id)
        guard var item = items.popLast() else { return nil }
        var text: Secret = try await keyring.text(of: item)
        // Keyberth stores no empty text. Beside an older item, this one is from a write that was never saved or
        // acknowledged, because the older one is deleted only after that.
        if text.count == 0, item.stamp != nil, let older = items.popLast() {
            items.append(item)
            (item, text) = (older, try await keyring.text(of: older))
        }
        // gnome-keyring can give a deleted item's path to a new one.
        if keyring.events.signalCount != signalCount,
            try await keyring.items(at: [item.path]).first?.attributes != item.attributes
        {
            throw BusError(name: "NoSuchObject", description: "the item keeps changing")
        }
        let version: SecretVersion = item.version(of: text)
        keyring.events.remember(items.isEmpty ? .init(item: item, version: version) : nil, as: id, since: signalCount)
        return Found(item: item, text: text, version: version, superseded: items, signalCount: signalCount)
    }

    /// Stores `text` in place of `old`. With `salt`, it gets the version that was promised for it.
    ///
    /// The details are fixed when an item is made. So new details go into a new item, which counts from the moment it
    /// exists, and the old one is deleted after that. A kill at any point leaves a value with its own protection.
    /// Every write goes that way on a provider that is not known to store a new value for an old item.
    @discardableResult
    func put(_ text: Secret, as id: SecretID, details: SecretDetails, salt: [UInt8]? = nil, over old: Found?)
        async throws -> SecretVersion
    {
        try old?.item.checkFormat()
        var kept: SecretDetails?
        do {
            if let old { kept = try await self.details(of: old.item) }
        } catch let error as StoreError where error.code == .damaged {
            // A damaged item has nothing to keep, and writing over it is how it is mended.
        }
        let details: SecretDetails = details.resolved(over: kept)
        for duplicate in old?.superseded ?? [] { try await keyring.delete(duplicate) }
        let inPlace: ItemStamp? = keyring.link.kind.storesUpdates ? old?.item.stamp : nil
        if let old, let stamp = inPlace, stamp.details == details, stamp.salt == salt ?? stamp.salt {
            try await keyring.setText(text, of: old.item)
            try? await names.fillIn([old.item])
            let version: SecretVersion = old.item.version(of: text)
            keyring.events.remember(.init(item: old.item, version: version), as: id, since: old.signalCount)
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
        // The value is stored, so a failure here is not this write's. A listing adds the name later.
        try? await names.add(WrittenNames.Entry(id, details))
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
        for item in try await all(id) where !item.isForeign(andLaterThan: time) { try await keyring.delete(item) }
        keyring.events.remember(nil, as: id, since: 0)
        try await names.remove(id)
    }

    /// Deletes Keyberth's superseded items. Another client's go only when the secret is written or removed.
    func repair(_ id: SecretID) async throws {
        let superseded: [KeyringItem] = try await find(id)?.superseded.filter { $0.stamp != nil } ?? []
        // These may be the last sign that the secret is the app's.
        try await names.fillIn(superseded)
        for item in superseded { try await keyring.delete(item) }
    }

    func all(_ id: SecretID) async throws -> [KeyringItem] {
        try await keyring.items(with: Self.query(id)).filter { $0.isVisible(to: group) }.oldestFirst()
    }

    /// The provider sends its signals before it answers a later call, so no change to the item's attributes can hide
    /// behind the reply. A value that differs from the known one is looked up afresh all the same.
    private func findAgain(_ id: SecretID) async throws -> Found? {
        guard let (known, paths, signalCount) = keyring.events.recall(id) else { return nil }
        do {
            if !paths.isEmpty {
                let suspects: [KeyringItem] = try await keyring.items(at: paths)
                keyring.events.clear(suspects: suspects, asOf: signalCount)
                if suspects.contains(where: { $0.id == id }) { return nil }
            }
            // KWallet sends no signal when attributes change.
            if keyring.link.kind == .kWallet,
                try await keyring.items(at: [known.item.path]).first?.attributes != known.item.attributes
            {
                return nil
            }
            let text: Secret = try await keyring.text(of: known.item)
            guard keyring.events.signalCount == signalCount, known.item.version(of: text) == known.version else {
                return nil
            }
            return Found(item: known.item, text: text, version: known.version, superseded: [], signalCount: signalCount)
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
