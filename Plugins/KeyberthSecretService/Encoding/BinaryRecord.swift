#if SecretService
import Keyberth
import KeyberthPluginKit

/// The binary form of item stamps and pending changes. Numbers are little-endian, and a field has a length of 32 bits.
/// A value reads one such record from its start.
struct BinaryRecord {
    /// Completes "The … is damaged".
    let subject: String
    private let bytes: Secret
    private var offset: Int = 0

    init(_ bytes: Secret, of subject: String) {
        self.bytes = bytes
        self.subject = subject
    }

    static func number(_ value: some FixedWidthInteger) -> [UInt8] {
        withUnsafeBytes(of: value.littleEndian, Array.init)
    }
    static func field(_ value: some Collection<UInt8>) -> [UInt8] { number(UInt32(value.count)) + value }

    /// A record whose last field is a secret.
    static func joining(_ start: [UInt8], field last: Secret) -> Secret {
        let head: [UInt8] = start + number(UInt32(last.count))
        return Secret(unsafeUninitializedCount: head.count + last.count) { record in
            record.copyBytes(from: head)
            last.withUnsafeBytes { UnsafeMutableRawBufferPointer(rebasing: record[head.count...]).copyMemory(from: $0) }
        }
    }

    /// The versions have one layout. Release 1.0.0 refuses the second, and so hands out no item that requires presence.
    static func version(for details: SecretDetails) -> UInt8 { details.requiresPresence ? 2 : 1 }

    var isAtEnd: Bool { offset == bytes.count }

    /// Reads the format version, which must be 1 or 2.
    @discardableResult
    mutating func version() throws -> UInt8 {
        let version: UInt8 = try number()
        guard version > 0 else { throw StoreError.damage(to: subject) }
        guard version <= 2 else { throw StoreError.newerFormat(subject, version: Int(version)) }
        return version
    }

    mutating func number<Value: FixedWidthInteger>() throws -> Value {
        try take(Value.bitWidth / 8).revealBytes().reversed().reduce(0) { $0 << 8 | Value($1) }
    }

    mutating func field() throws -> Secret { try take(Int(number() as UInt32)) }

    mutating func id() throws -> SecretID {
        guard let service = try field().revealText(), let account = try field().revealText(),
            let id = try? SecretID(service: service, account: account)
        else { throw StoreError.damage(to: subject) }
        return id
    }

    mutating func details() throws -> SecretDetails {
        let rest: Secret = bytes.withUnsafeBytes { Secret(bytes: $0.dropFirst(offset)) }
        let details: SecretDetails = try SecretDetails(encoded: rest, of: subject)
        _ = try take(details.encoded.count)
        return details
    }

    private mutating func take(_ count: Int) throws -> Secret {
        guard count <= bytes.count - offset else { throw StoreError.damage(to: subject) }
        offset += count
        return bytes.withUnsafeBytes { Secret(bytes: $0[offset - count..<offset]) }
    }
}

extension SecretID {
    /// Whether this is one of Keyberth's own records: a session, a snapshot or a key.
    var isReserved: Bool { service.utf8.starts(with: "keyberth:".utf8) }
    /// What ``BinaryRecord/id()`` reads.
    var fields: [UInt8] { BinaryRecord.field(service.utf8) + BinaryRecord.field(account.utf8) }
}

extension StoreError {
    static func damage(to subject: String) -> StoreError {
        StoreError(.damaged, "The \(subject) is damaged. Write it again, remove it, or restore a backup.")
    }
}
#endif
