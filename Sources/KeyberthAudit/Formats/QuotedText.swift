/// Text between quotes. Between double ones, it takes the escapes on which git, npm, curl and TOML agree.
struct QuotedText {
    private(set) var value: [UInt8] = []
    /// With the quotes.
    private(set) var span: Range<Int> = 0..<0
    /// Whether it has an escape on which they differ. That one is left as it is.
    private(set) var isAmbiguous: Bool = false

    /// Nil unless `text` starts with a quote that is closed.
    init?(at text: Bytes) {
        var rest: Bytes = text
        guard let quote = rest.popFirst(), quote.isOne(of: "\"'") else { return nil }
        while let byte = rest.popFirst() {
            if byte == quote {
                span = text.startIndex..<rest.startIndex
                return
            }
            guard byte == UInt8(ascii: "\\"), quote == UInt8(ascii: "\""), let next = rest.popFirst() else {
                value.append(byte)
                continue
            }
            switch Unicode.Scalar(next) {
            case "n": value.append(0x0A)
            case "t": value.append(0x09)
            case "\"", "\\": value.append(next)
            default:
                value += [byte, next]
                isAmbiguous = true
            }
        }
        return nil
    }
}
