#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Reads an XML property list and notes where each value is, which Foundation's decoder cannot.
struct XMLPropertyList {
    private var xml: XMLScanner
    private var budget: AuditBudget

    static func root(of bytes: [UInt8], subject: String, budget: inout AuditBudget) throws -> AuditNode {
        var parser: XMLPropertyList = XMLPropertyList(
            xml: XMLScanner(bytes, subject: subject, format: "property list"), budget: budget)
        defer { budget = parser.budget }
        let tag: XMLScanner.Tag = try parser.xml.openingTag()
        guard tag.name == "plist" else { throw parser.xml.failure("<plist> was expected") }
        var root: AuditNode = AuditNode(.dictionary)
        if !tag.isEmpty, try !parser.xml.closes("plist") {
            root = try parser.node(depth: 1)
            guard try parser.xml.closes("plist") else { throw parser.xml.failure("</plist> was expected") }
        }
        try parser.xml.finish(after: "plist")
        return root
    }

    private mutating func node(depth: Int) throws -> AuditNode {
        try budget.spend(values: 1)
        let tag: XMLScanner.Tag = try xml.openingTag()
        var node: AuditNode = AuditNode(.other)
        switch tag.name {
        case "dict", "array":
            guard depth <= Limits.jsonDepth else { throw xml.failure("it is nested past \(Limits.jsonDepth) levels") }
            node.value = tag.name == "dict" ? .dictionary : .list
            while !tag.isEmpty, try !xml.closes(tag.name) {
                node.children.append(try tag.name == "dict" ? member(depth: depth + 1) : self.node(depth: depth + 1))
            }
        case "string": node.value = .text(try xml.text(in: tag))
        case "data":
            let digits: [UInt8] = try xml.text(in: tag).utf8.filter { $0 > 0x20 }
            guard let data = Data(base64Encoded: Data(digits)) else { throw xml.failure("the data is not base64") }
            node.value = .data(Array(data))
        case "integer", "real", "date", "true", "false": _ = try xml.text(in: tag)
        default: throw xml.failure("a value was expected")
        }
        node.span = tag.start..<xml.offset
        return node
    }

    private mutating func member(depth: Int) throws -> AuditNode {
        let tag: XMLScanner.Tag = try xml.openingTag()
        guard tag.name == "key" else { throw xml.failure("<key> was expected") }
        let key: String = try xml.text(in: tag)
        var node: AuditNode = try node(depth: depth)
        node.key = key
        node.span = tag.start..<xml.offset
        return node
    }
}
