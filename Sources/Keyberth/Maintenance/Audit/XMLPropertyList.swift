#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Reads an XML property list and notes where each value is, which Foundation's decoder cannot. It follows no DTD.
struct XMLPropertyList {
    private let bytes: [UInt8]
    private let subject: String
    private var budget: AuditBudget
    private var offset: Int = 0

    static func root(of bytes: [UInt8], subject: String, budget: inout AuditBudget) throws -> AuditNode {
        var parser: XMLPropertyList = XMLPropertyList(bytes: bytes, subject: subject, budget: budget)
        defer { budget = parser.budget }
        let (name, isEmpty): (String, Bool) = try parser.openingTag()
        guard name == "plist" else { throw parser.failure("<plist> was expected") }
        var root: AuditNode = AuditNode(.dictionary)
        if !isEmpty, try !parser.closes("plist") {
            root = try parser.node(depth: 1)
            guard try parser.closes("plist") else { throw parser.failure("</plist> was expected") }
        }
        try parser.skipMarkup()
        guard parser.offset == bytes.count else { throw parser.failure("more text follows </plist>") }
        return root
    }

    private mutating func node(depth: Int) throws -> AuditNode {
        try budget.spend(values: 1)
        try skipMarkup()
        let start: Int = offset
        let (name, isEmpty): (String, Bool) = try openingTag()
        var node: AuditNode = AuditNode(.other)
        switch name {
        case "dict", "array":
            guard depth <= Limits.jsonDepth else { throw failure("it is nested past \(Limits.jsonDepth) levels") }
            node.value = name == "dict" ? .dictionary : .list
            while !isEmpty, try !closes(name) {
                node.children.append(try name == "dict" ? member(depth: depth + 1) : self.node(depth: depth + 1))
            }
        case "string": node.value = .text(isEmpty ? "" : try text(in: name))
        case "data":
            let digits: [UInt8] = isEmpty ? [] : try text(in: name).utf8.filter { $0 > 0x20 }
            guard let data = Data(base64Encoded: Data(digits)) else { throw failure("the data is not base64") }
            node.value = .data(Array(data))
        case "integer", "real", "date", "true", "false": if !isEmpty { _ = try text(in: name) }
        default: throw failure("a value was expected")
        }
        node.span = start..<offset
        return node
    }

    private mutating func member(depth: Int) throws -> AuditNode {
        let start: Int = offset
        let (name, isEmpty): (String, Bool) = try openingTag()
        guard name == "key" else { throw failure("<key> was expected") }
        let key: String = isEmpty ? "" : try text(in: name)
        var node: AuditNode = try node(depth: depth)
        node.key = key
        node.span = start..<offset
        return node
    }

    private mutating func openingTag() throws -> (name: String, isEmpty: Bool) {
        try skipMarkup()
        guard take("<") else { throw failure("a tag was expected") }
        let name: String = String(decoding: bytes[offset...].prefix { (0x61...0x7A).contains($0) }, as: UTF8.self)
        try skip(past: ">")
        return (name, bytes[offset - 2] == UInt8(ascii: "/"))
    }

    private mutating func closes(_ name: String) throws -> Bool {
        try skipMarkup()
        guard take("</\(name)") else { return false }
        while offset < bytes.count, bytes[offset] <= 0x20 { offset += 1 }
        guard take(">") else { throw failure("</\(name)> was expected") }
        return true
    }

    private mutating func text(in name: String) throws -> String {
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
                guard try closes(name) else { throw failure("</\(name)> was expected") }
                guard let result = String(validating: text, as: UTF8.self) else { throw failure("it is not UTF-8") }
                return result
            }
        }
    }

    private mutating func entity() throws -> Unicode.Scalar {
        let named: KeyValuePairs<String, Unicode.Scalar> = [
            "amp;": "&", "lt;": "<", "gt;": ">", "quot;": "\"", "apos;": "'",
        ]
        for (name, meaning) in named where take(name) { return meaning }
        guard take("#") else { throw failure("an entity is unknown") }
        let radix: Int = take("x") ? 16 : 10
        let start: Int = offset
        try skip(past: ";")
        let digits: String = String(decoding: bytes[start..<offset - 1], as: UTF8.self)
        guard let scalar = UInt32(digits, radix: radix).flatMap(Unicode.Scalar.init) else {
            throw failure("an entity is not a character")
        }
        return scalar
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

    private func failure(_ problem: String) -> StoreError {
        let line: Int = bytes[..<offset].count { $0 == 0x0A } + 1
        return StoreError(.invalidInput, "The \(subject) is not a valid property list at line \(line): \(problem).")
    }
}
