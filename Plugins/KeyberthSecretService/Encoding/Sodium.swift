#if SecretService
import CSodium
import Keyberth
import KeyberthPluginKit

/// Every call that this backend makes into libsodium.
enum Sodium {
    static let keySize: Int = 32

    private static let boxOverhead: Int = 48
    private static let base64: Int32 = sodium_base64_VARIANT_ORIGINAL
    private static let isReady: Bool = sodium_init() >= 0

    static func randomBytes(_ count: Int) -> [UInt8] { random(count, isKey: false).revealBytes() }

    static func random(_ count: Int, isKey: Bool) -> Secret {
        _ = isReady
        return Secret(unsafeUninitializedCount: count, isKey: isKey) { randombytes_buf($0.start, count) }
    }

    /// Keyed BLAKE2b, of 16 bytes.
    static func hash(_ message: Secret, key: [UInt8]) -> [UInt8] {
        _ = isReady
        var digest: [UInt8] = [UInt8](repeating: 0, count: 16)
        _ = message.withUnsafeBytes { crypto_generichash(&digest, 16, $0.start, UInt64($0.count), key, key.count) }
        return digest
    }

    /// The X25519 public key of a private one, which has ``keySize`` bytes.
    static func publicKey(of privateKey: Secret) -> [UInt8] {
        precondition(privateKey.count == keySize)
        var publicKey: [UInt8] = [UInt8](repeating: 0, count: keySize)
        _ = privateKey.withUnsafeBytes { isReady && crypto_scalarmult_base(&publicKey, $0.start) == 0 }
        return publicKey
    }

    /// A sealed box, or nil if `publicKey` is not one.
    static func seal(_ plain: Secret, to publicKey: [UInt8]) -> [UInt8]? {
        guard isReady, publicKey.count == keySize else { return nil }
        var box: [UInt8] = [UInt8](repeating: 0, count: plain.count + boxOverhead)
        return plain.withUnsafeBytes { crypto_box_seal(&box, $0.start, UInt64($0.count), publicKey) } == 0 ? box : nil
    }

    /// Nil if the key or any byte is wrong.
    static func open(_ box: [UInt8], privateKey: Secret) -> Secret? {
        guard box.count >= boxOverhead else { return nil }
        return secret(count: box.count - boxOverhead) { plain in
            privateKey.withUnsafeBytes {
                crypto_box_seal_open(plain, box, UInt64(box.count), publicKey(of: privateKey), $0.start) == 0
            }
        }
    }

    /// `prefix`, and then the value in padded base64.
    static func base64(of value: Secret, after prefix: [UInt8]) -> Secret {
        // libsodium ends its text with a NUL.
        let size: Int = sodium_base64_encoded_len(value.count, base64)
        let text: Secret = Secret(unsafeUninitializedCount: prefix.count + size) { text in
            text.copyBytes(from: prefix)
            _ = value.withUnsafeBytes {
                sodium_bin2base64(UnsafeMutableRawPointer(text.start + prefix.count), size, $0.start, $0.count, base64)
            }
        }
        return text.withUnsafeBytes { Secret(bytes: $0.dropLast()) }
    }

    /// Nil unless the digits are padded base64.
    static func secret(fromBase64 digits: UnsafeRawBufferPointer) -> Secret? {
        guard digits.count.isMultiple(of: 4) else { return nil }
        let count: Int = digits.count / 4 * 3 - digits.suffix(2).count { $0 == UInt8(ascii: "=") }
        return secret(count: count) {
            var written: Int = 0
            let status: Int32 = sodium_base642bin(
                $0, count, UnsafeRawPointer(digits.start), digits.count, nil, &written, nil, base64)
            return status == 0 && written == count
        }
    }

    static func hex(_ bytes: [UInt8]) -> String {
        var text: [UInt8] = [UInt8](repeating: 0, count: bytes.count * 2 + 1)
        _ = sodium_bin2hex(&text, bytes.count * 2 + 1, bytes, bytes.count)
        return String(decoding: text.dropLast(), as: UTF8.self)
    }

    /// Nil for anything but pairs of digits.
    static func bytes(fromHex digits: some Collection<UInt8>) -> [UInt8]? {
        var bytes: [UInt8] = [UInt8](repeating: 0, count: digits.count / 2)
        return sodium_hex2bin(&bytes, digits.count / 2, Array(digits), digits.count, nil, nil, nil) == 0 ? bytes : nil
    }

    private static func secret(count: Int, _ fill: (UnsafeMutablePointer<UInt8>) -> Bool) -> Secret? {
        var isFilled: Bool = false
        let secret: Secret = Secret(unsafeUninitializedCount: count) { isFilled = fill($0.start) }
        return isFilled ? secret : nil
    }
}

// A secret's memory always has an address.
extension UnsafeRawBufferPointer {
    fileprivate var start: UnsafePointer<UInt8> { baseAddress.unsafelyUnwrapped.assumingMemoryBound(to: UInt8.self) }
}

extension UnsafeMutableRawBufferPointer {
    fileprivate var start: UnsafeMutablePointer<UInt8> {
        UnsafeMutablePointer(mutating: UnsafeRawBufferPointer(self).start)
    }
}
#endif
