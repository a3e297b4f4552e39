#if Sodium
import FoundationEssentials
import Keyberth

/// A recovery slot is a sealed box of the seeds and the device key, so a rekey fills it anew without the code.
///
/// Its public key is sealed under the class A seed. Whoever can write to the header therefore cannot add a slot that
/// the next rekey would hand the keys to, nor make a box that the code would open.
extension RootKeys {
    func recoverySlot(for code: RecoveryCode, deviceKey: Secret?, at time: Date) throws -> KeyHeader.Slot {
        let empty: KeyHeader.Slot = KeyHeader.Slot(
            kind: .recovery, source: "recovery:\(code.slotID):\(time.milliseconds)")
        return try filling(empty, publicKey: SealedBox.publicKey(of: code.privateKey), deviceKey: deviceKey)
    }

    /// The slot of the `old` keys, with these in it.
    func refilling(_ slot: KeyHeader.Slot, of old: RootKeys, deviceKey: Secret?) throws -> KeyHeader.Slot {
        try filling(slot, publicKey: try old.publicKey(in: slot), deviceKey: deviceKey)
    }

    func publicKey(in slot: KeyHeader.Slot) throws -> [UInt8] {
        guard let key = Cipher.open(slot.detail, key: recipientKey, binding: Self.binding(slot.source, epoch)) else {
            throw slot.damage
        }
        return key.revealBytes()
    }

    private var recipientKey: Secret { Sodium.derive(5, from: seeds.key(3)) }

    private func filling(_ slot: KeyHeader.Slot, publicKey: [UInt8], deviceKey: Secret?) throws -> KeyHeader.Slot {
        let content: Secret = Secret(keyFrom: [seeds] + (deviceKey.map { [$0] } ?? []))
        guard let box = SealedBox.seal(content, to: publicKey) else { throw slot.damage }
        var filled: KeyHeader.Slot = slot
        filled.wrapped = box
        filled.detail = Cipher.seal(
            Secret(bytes: publicKey), key: recipientKey, binding: Self.binding(slot.source, epoch))
        return filled
    }
}

extension KeyHeader.Entry {
    /// Returns nil if the code is for none of the slots.
    func open(with code: RecoveryCode) -> (root: RootKeys, deviceKey: Secret?)? {
        for slot in recoverySlots {
            guard let content = SealedBox.open(slot.wrapped, privateKey: code.privateKey, isKey: true),
                let root = RootKeys(seeds: content.slice(0..<min(content.count, RootKeys.size)), epoch: epoch)
            else { continue }
            return (root, content.count >= RootKeys.size + Sodium.keySize ? content.key(5) : nil)
        }
        return nil
    }
}

extension KeyHeader.Slot {
    var listing: KeySlot {
        guard kind == .recovery else { return KeySlot(id: sourceName, source: sourceName, addedAt: nil) }
        let parts: [Substring] = handle.split(separator: ":")
        return KeySlot(
            id: String(parts.first ?? ""), source: KeySlot.recovery,
            addedAt: parts.dropFirst().first.flatMap { Int($0) }.map(Date.init(milliseconds:)))
    }

    fileprivate var damage: StoreError {
        let id: String = Text.printable(listing.id)
        return StoreError(
            .damaged,
            "The recovery slot \(id) is damaged, or was not added with the store's key. "
                + "Run `keyberth key remove \(id)`, and find out what can write to the store.")
    }
}
#endif
