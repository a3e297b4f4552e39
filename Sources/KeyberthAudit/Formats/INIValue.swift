/// What follows a key in an INI file. Tools differ on comments and backslashes, so it notes when it had to choose.
struct INIValue {
    private(set) var bytes: [UInt8]
    /// Where it ends, before any comment.
    private(set) var end: Int
    private(set) var isAmbiguous: Bool = false

    init(_ raw: Bytes, isProperties: Bool) {
        (bytes, end) = (Array(raw), raw.endIndex)
        if isProperties {
            unescapeAsJava(raw)
        } else if let quoted = QuotedText(at: raw),
            raw[quoted.span.upperBound...].trimmed.first?.isOne(of: "#;") != false
        {
            (bytes, end) = (quoted.value, quoted.span.upperBound)
            isAmbiguous = quoted.isAmbiguous || raw[end...].contains { $0.isOne(of: "\r\n") }
        } else if raw.starts(withAnyOf: ["# ", "; "]) {
            bytes = []
        } else if let comment = raw.indices.dropFirst().first(where: { raw[$0].isOne(of: "#;") && raw[$0 - 1].isBlank }
        ),
            !raw[comment...].holds("=")
        {
            // With "=" after it, it is more likely the next part of a connection string.
            (bytes, isAmbiguous) = (Array(raw[..<comment].trimmed), true)
        } else {
            isAmbiguous = raw.contains { $0.isOne(of: "\\\r\n") }
        }
    }

    private mutating func unescapeAsJava(_ raw: Bytes) {
        bytes = []
        var rest: Bytes = raw
        while let byte = rest.popFirst() {
            guard byte == UInt8(ascii: "\\"), let next = rest.popFirst() else {
                bytes.append(byte)
                continue
            }
            switch Unicode.Scalar(next) {
            case "\r", "\n": rest = rest.drop(while: \.isBlank)
            case "n": bytes.append(0x0A)
            case "r": bytes.append(0x0D)
            case "t": bytes.append(0x09)
            case "f": bytes.append(0x0C)
            case "u":
                let scalar: Unicode.Scalar? = UInt32(rest.prefix(4).text, radix: 16).flatMap(Unicode.Scalar.init)
                bytes += (scalar ?? "?").utf8
                isAmbiguous = isAmbiguous || scalar == nil
                rest = rest.dropFirst(4)
            default: bytes.append(next)
            }
        }
    }
}
