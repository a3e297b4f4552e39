#if Sodium
import Keyberth

/// Keys that become available, and are taken away, together.
enum KeyTier: String, CaseIterable, Sendable {
    /// The metadata key and class D.
    case base
    /// Class C.
    case session
    /// Classes A and B.
    case unlocked
}

/// The five random seeds that a slot holds: metadata, then classes D, C, A and B.
struct RootKeys: Sendable {
    static let size: Int = 5 * Sodium.keySize

    let epoch: Int64
    let seeds: Secret

    init() {
        epoch = .random(in: 1 ... .max)
        seeds = Secret(keyFrom: (0..<5).map { _ in Sodium.randomKey() })
    }

    init?(seeds: Secret, epoch: Int64) {
        guard seeds.count == Self.size else { return nil }
        self.epoch = epoch
        self.seeds = seeds
    }

    /// Returns nil if `key` does not open the slot.
    init?(opening slot: KeyHeader.Slot, epoch: Int64, with key: Secret) {
        guard let seeds = Cipher.open(slot.wrapped, key: key, binding: Self.binding("slot", epoch), isKey: true)
        else { return nil }
        self.init(seeds: seeds, epoch: epoch)
    }

    /// The slot, with these keys in it.
    func filling(_ slot: KeyHeader.Slot, key: Secret) -> KeyHeader.Slot {
        var filled: KeyHeader.Slot = slot
        filled.wrapped = Cipher.seal(seeds, key: key, binding: Self.binding("slot", epoch))
        return filled
    }

    /// The header's entry for these keys.
    func entry(slot: KeyHeader.Slot, deviceKey: Secret?) -> KeyHeader.Entry {
        let base: Secret = keys(.base, deviceKey: nil)
        let classB: [UInt8] = Self.expand([seeds.key(4)], deviceKey: deviceKey).flatMap(SealedBox.publicKey)
        return KeyHeader.Entry(
            epoch: epoch, slots: [slot],
            underDeviceKey: deviceKey.map { Cipher.seal(base, key: $0, binding: Self.binding("device", epoch)) } ?? [],
            publicKeys: Cipher.seal(
                Secret(bytes: classB), key: Keyset.detailsKey(from: base), binding: Self.binding("public", epoch)))
    }

    /// A copy of one tier: the two base seeds, or the portable class keys followed by the device-bound ones.
    func keys(_ tier: KeyTier, deviceKey: Secret?) -> Secret {
        switch tier {
        case .base: Secret(keyFrom: [seeds.key(0), seeds.key(1)])
        case .session: Secret(keyFrom: Self.expand([seeds.key(2)], deviceKey: deviceKey))
        case .unlocked: Secret(keyFrom: Self.expand([seeds.key(3), seeds.key(4)], deviceKey: deviceKey))
        }
    }

    static func expand(_ seeds: [Secret], deviceKey: Secret?) -> [Secret] {
        seeds.map { Sodium.derive(1, from: $0) }
            + (deviceKey.map { key in seeds.map { Sodium.combine($0, key) } } ?? [])
    }

    static func binding(_ purpose: String, _ epoch: Int64) -> [UInt8] { Array("keyberth \(purpose) \(epoch)".utf8) }
}

extension Secret {
    /// One of the 32-byte keys that stand side by side in this secret.
    func key(_ index: Int) -> Secret { slice(index * Sodium.keySize..<(index + 1) * Sodium.keySize) }
}
#endif
