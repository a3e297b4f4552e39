#if Sodium
import Keyberth

extension RootKeys {
    /// The entry with the right public keys and base seeds, or nil if it has them.
    ///
    /// Whoever has the device key can rewrite those parts while the store is locked, and then read what is written in
    /// class B. Only the slot's seeds tell. `deviceKey` is given if it opens the entry.
    func mended(_ entry: KeyHeader.Entry, deviceKey: Secret?) -> KeyHeader.Entry? {
        guard let slot = entry.slots.first else { return nil }
        let right: KeyHeader.Entry = self.entry(slot: slot, deviceKey: deviceKey)
        let (found, expected): ([UInt8], [UInt8]) = (publicKeys(in: entry), publicKeys(in: right))
        let hasRightSeeds: Bool =
            deviceKey.map {
                Cipher.open(entry.underDeviceKey, key: $0, binding: Self.binding("device", epoch), isKey: true)
                    == keys(.base, deviceKey: nil)
            } ?? true
        // Without the device key, the device-bound half can be neither checked nor used.
        if hasRightSeeds, found.starts(with: expected) { return nil }
        var mended: KeyHeader.Entry = entry
        mended.publicKeys = right.publicKeys
        if deviceKey != nil { mended.underDeviceKey = right.underDeviceKey }
        return mended
    }

    /// Throws unless the entry has the right public keys and base seeds.
    func check(_ entry: KeyHeader.Entry, deviceKey: Secret?) throws {
        guard mended(entry, deviceKey: deviceKey) != nil else { return }
        throw StoreError(
            .damaged, "The class B public key in the key header was replaced. Run `keyberth unlock` to put it right.")
    }

    private func publicKeys(in entry: KeyHeader.Entry) -> [UInt8] {
        let key: Secret = Keyset.detailsKey(from: keys(.base, deviceKey: nil))
        return Cipher.open(entry.publicKeys, key: key, binding: Self.binding("public", epoch))?.revealBytes() ?? []
    }
}
#endif
