#if SecretService
import Keyberth
import KeyberthPluginKit

/// What Keyberth keeps about an item, in a single attribute. The app's own attributes are inside it, so they cannot
/// collide with anybody's. A stamp never changes: other details make another item.
struct ItemStamp: Sendable {
    static let saltSize: Int = 16

    /// One more than that of the item it succeeds.
    let serial: UInt64
    /// The key under which values are hashed into versions, so that a version gives nothing of its value away.
    let salt: [UInt8]
    let details: SecretDetails

    var attribute: String {
        let record: [UInt8] =
            [BinaryRecord.version(for: details)] + BinaryRecord.number(serial) + BinaryRecord.field(salt)
            + details.encoded
        return ValueEncoding.encode(Secret(bytes: record)).revealText() ?? ""
    }

    static func version(of text: Secret, salt: [UInt8]) -> SecretVersion {
        let digest: [UInt8] = Sodium.hash(text, key: salt)
        return SecretVersion(rawValue: max(1, digest.prefix(8).reduce(0) { $0 << 8 | UInt64($1) } >> 1))
    }
}

extension ItemStamp {
    init(attribute: String) throws {
        let text: Secret = Secret(attribute)
        let damage: StoreError = .damage(to: "keyring item")
        guard let bytes = ValueEncoding.decode(text), bytes.count < text.count else { throw damage }
        var record: BinaryRecord = BinaryRecord(bytes, of: "keyring item")
        try record.version()
        serial = try record.number()
        salt = try record.field().revealBytes()
        details = try record.details()
        guard salt.count == Self.saltSize, serial < .max, record.isAtEnd else { throw damage }
    }
}
#endif
