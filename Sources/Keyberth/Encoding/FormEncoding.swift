/// `application/x-www-form-urlencoded`, as in appendix B of RFC 6749.
package enum FormEncoding {
    package static func encode(_ bytes: some Sequence<UInt8>) -> [UInt8] {
        bytes.flatMap { byte -> [UInt8] in
            if isUnreserved(byte) { return [byte] }
            return Array((byte == 0x20 ? "+" : "%" + Hex.encode([byte]).uppercased()).utf8)
        }
    }

    /// The pairs, or nil unless the text is one line that starts with a plain name and an equals sign.
    package static func decode(_ text: [UInt8]) -> [(name: String, value: String)]? {
        var line: ArraySlice<UInt8> = text.drop { $0 <= 0x20 }
        while let last = line.last, last <= 0x20 { line.removeLast() }
        guard line.first(where: { !isUnreserved($0) }) == UInt8(ascii: "="), line.allSatisfy({ $0 >= 0x20 }) else {
            return nil
        }
        var pairs: [(name: String, value: String)] = []
        for pair in line.split(separator: UInt8(ascii: "&")) {
            let name: ArraySlice<UInt8> = pair.prefix { $0 != UInt8(ascii: "=") }
            guard let key = unescape(name), let value = unescape(pair.dropFirst(name.count + 1)) else { return nil }
            pairs.append((key, value))
        }
        return pairs
    }

    private static func unescape(_ text: ArraySlice<UInt8>) -> String? {
        var rest: ArraySlice<UInt8> = text
        var bytes: [UInt8] = []
        while let byte = rest.popFirst() {
            if byte == UInt8(ascii: "%"), let escaped = Hex.decode(rest.prefix(2))?.first {
                bytes.append(escaped)
                rest.removeFirst(2)
            } else {
                bytes.append(byte == UInt8(ascii: "+") ? 0x20 : byte)
            }
        }
        return String(validating: bytes, as: UTF8.self)
    }

    private static func isUnreserved(_ byte: UInt8) -> Bool {
        (0x30...0x39).contains(byte) || (0x61...0x7A).contains(byte | 0x20) || "-._~".utf8.contains(byte)
    }
}
