/// A JSON value that keeps the order of members and the exact digits of numbers.
package enum JSON: Hashable, Sendable {
    package struct Member: Hashable, Sendable {
        package var key: String
        package var value: JSON

        package init(_ key: String, _ value: JSON) {
            self.key = key
            self.value = value
        }
    }

    case null
    case bool(Bool)
    case number(String)
    case string(String)
    case array([JSON])
    case object([Member])

    /// An object of those members that are not nil.
    package init(_ members: KeyValuePairs<String, JSON?>) {
        self = .object(members.compactMap { key, value in value.map { Member(key, $0) } })
    }

    package init(_ number: some BinaryInteger) { self = .number(String(number)) }

    /// Parses JSON as people save it: UTF-8 or UTF-16, a byte-order mark, comments and trailing commas.
    /// An error gives the line and column, and none of the text, which may be secret.
    package init(parsing bytes: [UInt8], of subject: String, depth: Int = Limits.jsonDepth) throws {
        guard let text = Text.utf8(from: bytes) else {
            throw StoreError(.invalidInput, "The \(subject) is neither UTF-8 nor UTF-16 text. Save it as UTF-8.")
        }
        var parser: JSONParser = JSONParser(text, subject: subject, depthLimit: depth)
        self = try parser.document()
    }

    /// The same for text that cannot be asked for again. A key may appear twice, and broken characters are replaced.
    package init(parsingLeniently bytes: [UInt8], of subject: String) throws {
        var parser: JSONParser = JSONParser(
            Text.utf8(from: bytes) ?? bytes, subject: subject, depthLimit: Limits.jsonDepth)
        parser.isLenient = true
        self = try parser.document()
    }

    package subscript(key: String) -> JSON? { members?.first { $0.key == key }?.value }

    package var members: [Member]? { if case .object(let members) = self { members } else { nil } }
    package var elements: [JSON]? { if case .array(let elements) = self { elements } else { nil } }
    package var string: String? { if case .string(let text) = self { text } else { nil } }
    package var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
    package var integer: Int? { if case .number(let digits) = self { Int(digits) } else { nil } }
    package var double: Double? { if case .number(let digits) = self { Double(digits) } else { nil } }

    /// A string's text or a number's digits.
    package var scalarText: String? { if case .number(let digits) = self { digits } else { string } }

    /// One line of UTF-8, with every control character escaped.
    package var bytes: [UInt8] {
        var output: [UInt8] = []
        write(to: &output)
        return output
    }

    package var text: String { String(decoding: bytes, as: UTF8.self) }

    package func write(to output: inout [UInt8]) {
        switch self {
        case .null: output += "null".utf8
        case .bool(let value): output += (value ? "true" : "false").utf8
        case .number(let digits): output += digits.utf8
        case .string(let text): Self.write(text, to: &output)
        case .array(let elements):
            output.append(UInt8(ascii: "["))
            for (index, element) in elements.enumerated() {
                if index > 0 { output.append(UInt8(ascii: ",")) }
                element.write(to: &output)
            }
            output.append(UInt8(ascii: "]"))
        case .object(let members):
            output.append(UInt8(ascii: "{"))
            for (index, member) in members.enumerated() {
                if index > 0 { output.append(UInt8(ascii: ",")) }
                Self.write(member.key, to: &output)
                output.append(UInt8(ascii: ":"))
                member.value.write(to: &output)
            }
            output.append(UInt8(ascii: "}"))
        }
    }

    private static func write(_ text: String, to output: inout [UInt8]) {
        output.append(UInt8(ascii: "\""))
        if text.utf8.allSatisfy({ $0 >= 0x20 && $0 != 0x22 && $0 != 0x5C && $0 != 0x7F && $0 != 0xC2 }) {
            output += text.utf8
        } else {
            for scalar in text.unicodeScalars {
                switch scalar.value {
                case 0x22, 0x5C: output += [0x5C, UInt8(scalar.value)]
                case 0x0A: output += "\\n".utf8
                case 0..<0x20, 0x7F..<0xA0: output += "\\u00\(Hex.encode([UInt8(scalar.value)]))".utf8
                default: output += scalar.utf8
                }
            }
        }
        output.append(UInt8(ascii: "\""))
    }
}
