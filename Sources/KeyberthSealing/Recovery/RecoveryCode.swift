#if Sodium
package import Keyberth

/// 128 random bits and a checksum of 32, as eight groups of four characters in Crockford's base 32.
package struct RecoveryCode: Sendable {
    private static let alphabet: [UInt8] = Array("0123456789ABCDEFGHJKMNPQRSTVWXYZ".utf8)
    private static let length: Int = 32
    private static let randomSize: Int = 16

    private let random: Secret

    package init() { random = Sodium.randomKey().slice(0..<Self.randomSize) }

    /// Takes either letter case and any spacing or dashes, and O, I and L for the digits that they look like.
    package init(typed text: Secret) throws {
        var raw: [UInt8] = text.revealBytes()
        var typed: [UInt8] = Text.utf8(from: raw) ?? raw
        var values: [UInt8] = []
        values.reserveCapacity(typed.count)
        defer {
            Secret.wipe(&raw)
            Secret.wipe(&typed)
            Secret.wipe(&values)
        }
        // Beyond ASCII are the dashes and spaces that word processors put in. The checksum notices any other loss.
        for byte in typed where (0x21..<0x7F).contains(byte) && !"-_.".utf8.contains(byte) {
            guard let value = Self.value(of: byte) else {
                throw Self.mistyped("Its character \(values.count + 1) is one that no code has.")
            }
            values.append(value)
        }
        guard values.count == Self.length else {
            throw Self.mistyped("It has \(values.count) characters, and a code has \(Self.length).")
        }
        guard let random = Self.checked(values) else {
            let place: String? = Self.mistypedGroup(in: &values).map { "A character in group \($0) of 8 is wrong." }
            throw Self.mistyped(place ?? "Its characters do not fit its checksum.")
        }
        self.random = random
    }

    package var text: Secret {
        let bytes: Secret = Secret(keyFrom: [random, Secret(bytes: Self.checksum(of: random))])
        return Secret(count: Self.length + 7, isKey: true) { text in
            text.initializeMemory(as: UInt8.self, repeating: UInt8(ascii: "-"))
            bytes.withBytes { bytes in
                for index in 0..<Self.length {
                    let bits: Range<Int> = 5 * index..<5 * index + 5
                    let value: UInt8 = bits.reduce(0) { $0 << 1 | bytes[$1 / 8] >> (7 - $1 % 8) & 1 }
                    text[index + index / 4] = Self.alphabet[Int(value)]
                }
            }
        }
    }

    /// The X25519 key that opens the code's slots.
    var privateKey: Secret { Sodium.combine(Secret("keyberth recovery key"), random) }

    /// The same in every store that has the code.
    var slotID: String { Hex.encode(Sodium.hash(Array("keyberth recovery id".utf8), key: random, size: 16).prefix(4)) }

    private static func value(of character: UInt8) -> UInt8? {
        let upper: UInt8 = (0x61...0x7A).contains(character) ? character - 0x20 : character
        if upper == UInt8(ascii: "O") { return 0 }
        if upper == UInt8(ascii: "I") || upper == UInt8(ascii: "L") { return 1 }
        return alphabet.firstIndex(of: upper).map(UInt8.init)
    }

    private static func checksum(of random: Secret) -> [UInt8] {
        Array(Sodium.hash(Array("keyberth recovery checksum".utf8), key: random, size: 16).prefix(4))
    }

    /// The random part, if the checksum is right.
    private static func checked(_ values: [UInt8]) -> Secret? {
        let bytes: Secret = Secret(count: length * 5 / 8, isKey: true) { bytes in
            for index in bytes.indices {
                let bits: Range<Int> = 8 * index..<8 * index + 8
                bytes[index] = bits.reduce(0) { $0 << 1 | values[$1 / 5] >> (4 - $1 % 5) & 1 }
            }
        }
        let random: Secret = bytes.slice(0..<randomSize)
        return bytes.slice(randomSize..<bytes.count) == Secret(bytes: checksum(of: random)) ? random : nil
    }

    /// The group, from 1, in which changing one character would make the checksum right.
    private static func mistypedGroup(in values: inout [UInt8]) -> Int? {
        for index in values.indices {
            let typed: UInt8 = values[index]
            defer { values[index] = typed }
            for other in UInt8(0)..<32 {
                values[index] = other
                if checked(values) != nil { return index / 4 + 1 }
            }
        }
        return nil
    }

    private static func mistyped(_ fault: String) -> StoreError {
        StoreError(.invalidInput, "The recovery code has a typing mistake. \(fault) Compare it with your copy.")
    }
}
#endif
