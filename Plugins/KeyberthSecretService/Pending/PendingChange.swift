#if SecretService
import Keyberth
import KeyberthPluginKit

/// A write or a removal that waits in a file for the keyring to open.
struct PendingChange: Sendable {
    enum Action: Sendable {
        /// `time` is in seconds since 1970.
        case remove(time: UInt64)
        case write(box: [UInt8])
    }

    /// What a box holds.
    struct Content: Sendable {
        let value: Secret
        let details: SecretDetails
        let salt: [UInt8]
    }

    private static let magic: [UInt8] = Array("keyberth-pending".utf8)
    private static let removal: UInt8 = UInt8(ascii: "R")
    private static let writing: UInt8 = UInt8(ascii: "W")

    let id: SecretID
    let action: Action
    var version: UInt8 = 1

    var bytes: [UInt8] {
        let head: [UInt8] = BinaryRecord.field(Self.magic) + [version] + id.fields
        switch action {
        case .remove(let time): return head + [Self.removal] + BinaryRecord.number(time)
        case .write(let box): return head + [Self.writing] + BinaryRecord.field(box)
        }
    }

    /// Returns nil if `publicKey` is not one.
    static func write(_ content: Content, to id: SecretID, sealedTo publicKey: [UInt8]) -> PendingChange? {
        let plain: Secret = BinaryRecord.joining(
            id.fields + BinaryRecord.field(content.salt) + content.details.encoded, field: content.value)
        return Sodium.seal(plain, to: publicKey).map {
            PendingChange(id: id, action: .write(box: $0), version: BinaryRecord.version(for: content.details))
        }
    }

    func open(_ box: [UInt8], with keys: [Secret]) throws -> Content {
        let damage: StoreError = StoreError(
            .damaged,
            "What was saved as \(PlainText.quoted(id.description)) while the keyring was locked is damaged, or its key has "
                + "gone from the keyring. Write it again, or remove it.")
        guard let plain = keys.compactMap({ Sodium.open(box, privateKey: $0) }).first else { throw damage }
        var record: BinaryRecord = BinaryRecord(plain, of: "change that waits for the keyring")
        // The name outside the box is not authenticated.
        guard try record.id() == id else { throw damage }
        let salt: [UInt8] = try record.field().revealBytes()
        let details: SecretDetails = try record.details()
        guard salt.count == ItemStamp.saltSize else { throw damage }
        return Content(value: try record.field(), details: details, salt: salt)
    }
}

extension PendingChange {
    init(bytes: [UInt8], at path: String) throws {
        var record: BinaryRecord = BinaryRecord(Secret(bytes: bytes), of: "waiting change in \(path)")
        let damage: StoreError = .damage(to: record.subject)
        guard try record.field().revealBytes() == Self.magic else { throw damage }
        version = try record.version()
        id = try record.id()
        switch try record.number() as UInt8 {
        case Self.removal: action = .remove(time: try record.number())
        case Self.writing: action = .write(box: try record.field().revealBytes())
        default: throw damage
        }
        guard record.isAtEnd else { throw damage }
    }
}
#endif
