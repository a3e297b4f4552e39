package import Keyberth

/// A file of Android's `SharedPreferences`: a `<map>` of named strings, sets of strings, numbers and flags.
package struct SharedPrefsXML: FormatReader {
    package init() {}

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        var xml: XMLScanner = XMLScanner(text, subject: subject, format: "shared_prefs file")
        let root: XMLScanner.Tag = try xml.openingTag()
        guard root.name == "map" else { throw xml.failure("<map> was expected") }
        var values: [AuditNode] = []
        while !root.isEmpty, try !xml.closes("map") {
            values.append(try value(from: &xml, isInSet: false, budget: &budget))
        }
        try xml.finish(after: "map")
        return values
    }

    private func value(from xml: inout XMLScanner, isInSet: Bool, budget: inout AuditBudget) throws -> AuditNode {
        try budget.spend(values: 1)
        let tag: XMLScanner.Tag = try xml.openingTag(withAttributes: true)
        var node: AuditNode = AuditNode(.other)
        switch tag.name {
        case "string":
            // Files that are written by hand give a string as they give a number.
            let text: String = try xml.text(in: tag)
            node.value = .text(text.isEmpty ? tag.attributes["value"] ?? "" : text)
        case "set" where !isInSet:
            node.value = .list
            while !tag.isEmpty, try !xml.closes("set") {
                node.children.append(try value(from: &xml, isInSet: true, budget: &budget))
            }
        case "int", "long", "float", "double", "boolean", "null": _ = try xml.text(in: tag)
        default: throw xml.failure("a string, a set, a number or a flag was expected")
        }
        node.key = tag.attributes["name"]
        node.isSensitive = node.key.map { CredentialKey.isSensitive($0, inherited: false) }
        node.span = tag.start..<xml.offset
        return node
    }
}
