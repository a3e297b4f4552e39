#if Sodium
import Keyberth

/// Which app or access group a store's keys belong to, so that apps under one key cannot be given each other's store.
///
/// It is sealed together with the class B public keys, after them, where release 1.0.0 does not look.
struct Ownership: Sendable {
    static let size: Int = 24

    /// A hash of the group's name.
    let owner: [UInt8]
    /// The epoch at which the store got its owner. A rekey keeps it.
    let origin: Int64

    init(group: String, origin: Int64) {
        owner = Sodium.hash(Array("keyberth owner \(group)".utf8), key: Secret(""), size: 16)
        self.origin = origin
    }

    /// Returns nil if nothing follows the keys.
    init?(after publicKeys: Secret) {
        guard publicKeys.count % Sodium.keySize == Self.size else { return nil }
        let bytes: ArraySlice<UInt8> = publicKeys.revealBytes().suffix(Self.size)
        owner = Array(bytes.prefix(16))
        origin = bytes.suffix(8).reduce(0) { $0 << 8 | Int64($1) }
    }

    /// The entry with this owner, unless it has one.
    fileprivate func added(to entry: KeyHeader.Entry, detailsKey: Secret) -> KeyHeader.Entry? {
        let binding: [UInt8] = RootKeys.binding("public", entry.epoch)
        guard let keys = Cipher.open(entry.publicKeys, key: detailsKey, binding: binding), Ownership(after: keys) == nil
        else { return nil }
        let bytes: [UInt8] = keys.revealBytes() + owner + withUnsafeBytes(of: origin.bigEndian, Array.init)
        var owned: KeyHeader.Entry = entry
        owned.publicKeys = Cipher.seal(Secret(bytes: bytes), key: detailsKey, binding: binding)
        return owned
    }
}

extension KeyKeeper {
    /// The header's entry for new keys of this store.
    func entry(for root: RootKeys, slot: KeyHeader.Slot, origin: Int64, withOwnDeviceKey: Bool = false) async throws
        -> KeyHeader.Entry
    {
        let machineKey: Secret? = try await madeMachineKey(for: slot)
        let deviceKey: Secret? = withOwnDeviceKey && machineKey != nil ? Sodium.randomKey() : machineKey
        var entry: KeyHeader.Entry = root.entry(slot: slot, deviceKey: deviceKey)
        entry.wrappedDeviceKey = wrap(deviceKey, under: machineKey, epoch: root.epoch)
        let detailsKey: Secret = Keyset.detailsKey(from: root.keys(.base, deviceKey: nil))
        return Ownership(group: group, origin: origin).added(to: entry, detailsKey: detailsKey) ?? entry
    }

    func checkOwner(of keyset: Keyset) throws {
        guard let found = keyset.ownership, found.owner != Ownership(group: group, origin: 0).owner else { return }
        throw StoreError(
            .damaged,
            "What \(storage.name) holds for \(Text.quoted(group)) belongs to another app or access group. "
                + "Put each one's data back, or restore a backup. To rename an app, export and import its data.")
    }

    /// Gives keys from release 1.0.0 their owner. The store works without, so a failure is left to a later process.
    func recordOwner(of keyset: Keyset) async {
        guard !keyset.wasOfferedOwner.exchange(true, ordering: .relaxed),
            let held = try? await storage.locks.lock("keys", waiting: .zero)
        else { return }
        // Changing the header would discard what an unfinished rekey has staged.
        if let (stored, keys) = try? await header(), keys.next == nil,
            let owned = Ownership(group: group, origin: keyset.epoch).added(
                to: keys.current, detailsKey: keyset.detailsKey)
        {
            _ = try? await storage.replaceHeader(stored, with: KeyHeader(current: owned).stored)
        }
        await held.release()
    }
}
#endif
