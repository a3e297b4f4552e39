/// Steps through XML tag by tag, and knows its place. It follows no DTD, and its errors quote nothing.
package struct XMLScanner {
    package struct Tag {
        package let name: String
        package let start: Int
        package fileprivate(set) var attributes: [String: String] = [:]
        /// Whether it closes itself.
        package fileprivate(set) var isEmpty: Bool = false
    }

    private let bytes: [UInt8]
    private let subject: String
    private let format: String
    package private(set) var offset: Int = 0

    /// An error reads "The `subject` is not a valid `format`".
    package init(_ bytes: [UInt8], subject: String, format: String) {
        (self.bytes, self.subject, self.format) = (bytes, subject, format)
    }

    /// The next tag. Its attributes are passed over unless they are asked for.
    package mutating func openingTag(withAttributes: Bool = false) throws -> Tag {
        try skipMarkup()
        let start: Int = offset
        guard take("<") else { throw failure("a tag was expected") }
        var tag: Tag = Tag(name: name(), start: start)
        while withAttributes, case let key = name(afterSpace: true), !key.isEmpty {
            tag.attributes[key] = try attributeValue()
        }
        try skip(past: ">")
        tag.isEmpty = bytes[offset - 2] == UInt8(ascii: "/")
        return tag
    }

    /// Throws unless the document ends here.
    package mutating func finish(after root: String) throws {
        try skipMarkup()
        guard offset == bytes.count else { throw failure("more text follows </\(root)>") }
    }

    package mutating func closes(_ name: String) throws -> Bool {
        try skipMarkup()
        guard take("</\(name)") else { return false }
        skipSpace()
        guard take(">") else { throw failure("</\(name)> was expected") }
        return true
    }

    package mutating func text(in tag: Tag) throws -> String {
        if tag.isEmpty { return "" }
        var text: [UInt8] = []
        while true {
            let start: Int = offset
            offset = bytes[start...].firstIndex { $0 == UInt8(ascii: "<") || $0 == UInt8(ascii: "&") } ?? bytes.count
            text += bytes[start..<offset]
            if take("&") {
                text += try entity().utf8
            } else if take("<![CDATA[") {
                let first: Int = offset
                try skip(past: "]]>")
                text += bytes[first..<offset - 3]
            } else if take("<!--") {
                try skip(past: "-->")
            } else {
                guard try closes(tag.name) else { throw failure("</\(tag.name)> was expected") }
                guard let result = String(validating: text, as: UTF8.self) else { throw failure("it is not UTF-8") }
                return result
            }
        }
    }

    private mutating func name(afterSpace: Bool = false) -> String {
        if afterSpace { skipSpace() }
        let name: ArraySlice<UInt8> = bytes[offset...].prefix { $0 > 0x20 && !"/>=<".utf8.contains($0) }
        offset = name.endIndex
        return String(decoding: name, as: UTF8.self)
    }

    private mutating func attributeValue() throws -> String {
        skipSpace()
        guard take("=") else { throw failure("an attribute has no value") }
        skipSpace()
        guard let quote = ["\"", "'"].first(where: { take($0) }) else { throw failure("an attribute has no quotes") }
        var text: [UInt8] = []
        while !take(quote) {
            guard offset < bytes.count else { throw failure("an attribute has no end") }
            offset += 1
            if bytes[offset - 1] == UInt8(ascii: "&") {
                text += try entity().utf8
            } else {
                text.append(bytes[offset - 1])
            }
        }
        return String(decoding: text, as: UTF8.self)
    }

    private mutating func entity() throws -> Unicode.Scalar {
        let named: KeyValuePairs<String, Unicode.Scalar> = [
            "amp;": "&", "lt;": "<", "gt;": ">", "quot;": "\"", "apos;": "'",
        ]
        for (name, meaning) in named where take(name) { return meaning }
        guard take("#") else { throw failure("an entity is unknown") }
        var number: UInt32? = try digitsOfEntity()
        // Java writes a character outside the basic plane as its two surrogates.
        if let high = number, (0xD800..<0xDC00).contains(high), take("&#"), let low = try digitsOfEntity(),
            (0xDC00..<0xE000).contains(low)
        {
            number = 0x10000 + (high - 0xD800) << 10 + (low - 0xDC00)
        }
        guard let scalar = number.flatMap(Unicode.Scalar.init) else { throw failure("an entity is not a character") }
        return scalar
    }

    private mutating func digitsOfEntity() throws -> UInt32? {
        let radix: Int = take("x") ? 16 : 10
        let start: Int = offset
        try skip(past: ";")
        return UInt32(String(decoding: bytes[start..<offset - 1], as: UTF8.self), radix: radix)
    }

    private mutating func skipSpace() {
        while offset < bytes.count, bytes[offset] <= 0x20 { offset += 1 }
    }

    /// Skips white space, comments, the declaration and the document type.
    private mutating func skipMarkup() throws {
        while offset < bytes.count {
            if bytes[offset] <= 0x20 {
                offset += 1
            } else if take("<!--") {
                try skip(past: "-->")
            } else if take("<?") || take("<!DOCTYPE") {
                try skip(past: ">")
            } else {
                return
            }
        }
    }

    private mutating func skip(past word: String) throws {
        guard let end = bytes[offset...].end(of: word) else { throw failure("\(word) is missing") }
        offset = end
    }

    private mutating func take(_ word: String) -> Bool {
        guard bytes[offset...].starts(with: word.utf8) else { return false }
        offset += word.utf8.count
        return true
    }

    package func failure(_ problem: String) -> StoreError {
        let line: Int = bytes[..<offset].count { $0 == 0x0A } + 1
        return StoreError(.invalidInput, "The \(subject) is not a valid \(format) at line \(line): \(problem).")
    }
}
