/// Finds where each value of a JSON text is. The parser has accepted the text first.
struct JSONOutline {
    private let bytes: [UInt8]
    private var offset: Int = 0

    static func root(of bytes: [UInt8], subject: String, budget: inout AuditBudget) throws -> AuditNode {
        // The parser would convert it, and its places would then be other than these.
        guard Text.utf8(from: bytes) ?? bytes == bytes else {
            throw StoreError(.invalidInput, "The \(subject) has two byte-order marks. Save it as UTF-8.")
        }
        var counter: JSONOutline = JSONOutline(bytes: bytes)
        try counter.countValues(against: &budget)
        var outline: JSONOutline = JSONOutline(bytes: bytes)
        return outline.node(for: try JSON(parsing: bytes, of: subject), key: nil)
    }

    /// Runs before the parser, which would take memory for each value. So the text may be anything.
    private mutating func countValues(against budget: inout AuditBudget) throws {
        while offset < bytes.count {
            switch bytes[offset] {
            case UInt8(ascii: "\""): skipString()
            case UInt8(ascii: ","), UInt8(ascii: "["), UInt8(ascii: "{"):
                try budget.spend(values: 1)
                offset += 1
            case UInt8(ascii: "/"):
                let start: Int = offset
                skipSpace()
                offset = max(offset, start + 1)
            default: offset += 1
            }
        }
    }

    private mutating func node(for json: JSON, key: String?) -> AuditNode {
        skipSpace()
        let start: Int = offset
        if key != nil {
            skipString()
            skipSpace()
            offset += 1
            skipSpace()
        }
        var node: AuditNode
        switch json {
        case .string(let text):
            node = AuditNode(.text(text))
            skipString()
        case .object(let members):
            node = AuditNode(.dictionary)
            node.children = children(members.map { ($0.key, $0.value) })
        case .array(let elements):
            node = AuditNode(.list)
            node.children = children(elements.map { (nil, $0) })
        case .null, .bool, .number:
            node = AuditNode(.other)
            offset += json.bytes.count
        }
        node.key = key
        node.span = start..<offset
        return node
    }

    private mutating func children(_ values: [(key: String?, value: JSON)]) -> [AuditNode] {
        offset += 1
        var nodes: [AuditNode] = []
        nodes.reserveCapacity(values.count)
        for (key, value) in values {
            var child: AuditNode = node(for: value, key: key)
            skipSpace()
            if bytes[offset] == UInt8(ascii: ",") {
                child.companion = offset..<offset + 1
                offset += 1
            }
            nodes.append(child)
        }
        skipSpace()
        offset += 1
        return nodes
    }

    private mutating func skipString() {
        offset += 1
        while offset < bytes.count, bytes[offset] != UInt8(ascii: "\"") {
            offset += bytes[offset] == UInt8(ascii: "\\") ? 2 : 1
        }
        offset += 1
    }

    private mutating func skipSpace() {
        while offset < bytes.count {
            if bytes[offset] <= 0x20 {
                offset += 1
            } else if bytes[offset] != UInt8(ascii: "/") {
                return
            } else if bytes[offset...].starts(with: "//".utf8) {
                offset = bytes[offset...].firstIndex { $0 == 0x0A || $0 == 0x0D } ?? bytes.count
            } else if bytes[offset...].starts(with: "/*".utf8) {
                offset = bytes[(offset + 2)...].end(of: "*/") ?? bytes.count
            } else {
                return
            }
        }
    }
}
