#if SecretService
import Keyberth
import KeyberthPluginKit

/// Values as one line of ASCII, which is all that every provider keeps intact.
enum ValueEncoding {
    private static let prefix: [UInt8] = Array("keyberth1:".utf8)

    /// Plain text stays as it is, for other clients to read, unless it is one of Keyberth's own records.
    static func encode(_ value: Secret, for id: SecretID) -> Secret {
        !id.isReserved && isPlain(value) ? value : encode(value)
    }

    static func encode(_ value: Secret) -> Secret { Sodium.base64(of: value, after: prefix) }

    /// Returns nil if the text has the prefix and what follows is not base64.
    static func decode(_ text: Secret) -> Secret? {
        text.withUnsafeBytes { bytes in
            guard bytes.starts(with: prefix) else { return text }
            return Sodium.secret(fromBase64: UnsafeRawBufferPointer(rebasing: bytes.dropFirst(prefix.count)))
        }
    }

    static func isPlain(_ value: Secret) -> Bool {
        value.withUnsafeBytes { bytes in
            !bytes.isEmpty && bytes.first != 0x20 && bytes.last != 0x20 && !bytes.starts(with: prefix)
                && bytes.allSatisfy { $0 >= 0x20 && $0 < 0x7F && $0 != UInt8(ascii: "\\") }
        }
    }
}
#endif
