/// The parser behind ``JSON/init(parsing:of:depth:)``. Foundation's gives no line or column, and quotes the input.
struct JSONParser {
    var isLenient: Bool = false
    private let bytes: [UInt8]
    private let subject: String
    private let depthLimit: Int
    private var offset: Int = 0

    init(_ bytes: [UInt8], subject: String, depthLimit: Int) {
        self.bytes = bytes
        self.subject = subject
        self.depthLimit = depthLimit
    }

    mutating func document() throws -> JSON {
        try skipSpace()
        guard offset < bytes.count else { throw StoreError(.invalidInput, "The \(subject) is empty. It must be JSON.") }
        let result: JSON = try value(depth: 0)
        try skipSpace()
        guard offset == bytes.count else { throw failure("more text follows the value") }
        return result
    }

    private mutating func value(depth: Int) throws -> JSON {
        if take("\"") { return .string(try string()) }
        if take("{") { return try object(depth: depth + 1) }
        if take("[") {
            var elements: [JSON] = []
            while try hasElement(before: "]", isFirst: elements.isEmpty, depth: depth + 1) {
                elements.append(try value(depth: depth + 1))
            }
            return .array(elements)
        }
        if take(word: "true") { return .bool(true) }
        if take(word: "false") { return .bool(false) }
        return take(word: "null") ? .null : try number()
    }

    private mutating func object(depth: Int) throws -> JSON {
        var members: [JSON.Member] = []
        var keys: Set<String> = []
        while try hasElement(before: "}", isFirst: members.isEmpty, depth: depth) {
            let start: Int = offset
            guard take("\"") else { throw failure("a key in straight double quotes was expected") }
            let key: String = try string()
            guard keys.insert(key).inserted || isLenient else {
                offset = start
                throw failure("this key appears twice")
            }
            try skipSpace()
            guard take(":") else { throw failure("a colon was expected") }
            try skipSpace()
            members.append(JSON.Member(key, try value(depth: depth)))
        }
        return .object(members)
    }

    private mutating func hasElement(before closer: Unicode.Scalar, isFirst: Bool, depth: Int) throws -> Bool {
        guard depth <= depthLimit else {
            throw StoreError(.tooLarge, "The \(subject) is nested past the JSON depth limit of \(Limits.jsonDepth).")
        }
        try skipSpace()
        if take(closer) { return false }
        if isFirst { return true }
        guard take(",") else { throw failure("a comma or \(closer) was expected") }
        try skipSpace()
        return !take(closer)
    }

    private mutating func number() throws -> JSON {
        let start: Int = offset
        _ = take("-")
        guard take("0") || takeDigits() else {
            throw failure("a value was expected (text needs straight double quotes)")
        }
        if take("."), !takeDigits() { throw failure("a digit was expected") }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            guard takeDigits() else { throw failure("a digit was expected") }
        }
        return .number(String(decoding: bytes[start..<offset], as: UTF8.self))
    }

    private mutating func string() throws -> String {
        var text: [UInt8] = []
        while true {
            let start: Int = offset
            offset = bytes[start...].firstIndex { $0 == 0x22 || $0 == 0x5C || $0 < 0x20 } ?? bytes.count
            text += bytes[start..<offset]
            if take("\"") { break }
            guard take("\\") else { throw failure("a string has no closing quote, or holds a control character") }
            text += try escape().utf8
        }
        if isLenient { return String(decoding: text, as: UTF8.self) }
        guard let result = String(validating: text, as: UTF8.self) else {
            throw failure("the string that ends here is not UTF-8")
        }
        return result
    }

    private mutating func escape() throws -> Unicode.Scalar {
        let simple: KeyValuePairs<Unicode.Scalar, Unicode.Scalar> = [
            "\"": "\"", "\\": "\\", "/": "/", "n": "\n", "r": "\r", "t": "\t", "b": "\u{8}", "f": "\u{C}",
        ]
        for (letter, meaning) in simple where take(letter) { return meaning }
        guard take("u") else { throw failure("a backslash starts an unknown escape") }
        var code: UInt32 = try codeUnit()
        if (0xD800..<0xDC00).contains(code), take(word: "\\u") {
            let low: UInt32 = try codeUnit()
            if (0xDC00..<0xE000).contains(low) { code = 0x10000 + (code - 0xD800) << 10 + (low - 0xDC00) }
        }
        guard let scalar = Unicode.Scalar(code) ?? (isLenient ? "\u{FFFD}" : nil) else {
            throw failure("half of a surrogate pair stands alone")
        }
        return scalar
    }

    private mutating func codeUnit() throws -> UInt32 {
        guard let pair = Hex.decode(bytes[offset...].prefix(4)), pair.count == 2 else {
            throw failure("four hexadecimal digits were expected")
        }
        offset += 4
        return UInt32(pair[0]) << 8 | UInt32(pair[1])
    }

    private mutating func skipSpace() throws {
        while offset < bytes.count {
            switch bytes[offset] {
            case 0x20, 0x09, 0x0A, 0x0D: offset += 1
            case 0x2F where take(word: "//"):
                offset = bytes[offset...].firstIndex { $0 == 0x0A || $0 == 0x0D } ?? bytes.count
            case 0x2F where take(word: "/*"):
                while !take(word: "*/") {
                    guard offset < bytes.count else { throw failure("a comment is not closed") }
                    offset += 1
                }
            default: return
            }
        }
    }

    private mutating func take(_ character: Unicode.Scalar) -> Bool {
        guard offset < bytes.count, bytes[offset] == UInt8(ascii: character) else { return false }
        offset += 1
        return true
    }

    private mutating func take(word: String) -> Bool {
        guard bytes[offset...].starts(with: word.utf8) else { return false }
        offset += word.utf8.count
        return true
    }

    private mutating func takeDigits() -> Bool {
        let start: Int = offset
        while offset < bytes.count, (0x30...0x39).contains(bytes[offset]) { offset += 1 }
        return offset > start
    }

    private func failure(_ problem: String) -> StoreError {
        let before: ArraySlice<UInt8> = bytes[..<offset]
        let line: Int = before.count { $0 == 0x0A } + 1
        let column: Int = before.reversed().prefix { $0 != 0x0A }.count { $0 & 0xC0 != 0x80 } + 1
        let cause: String = offset == bytes.count ? "the text ends too early; \(problem)" : problem
        return StoreError(
            .invalidInput, "The \(subject) is not valid JSON at line \(line), column \(column): \(cause).")
    }
}
