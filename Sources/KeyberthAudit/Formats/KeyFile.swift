package import Keyberth

/// A file that is a key and not a list of settings: PEM blocks, or one token.
package struct KeyFile: FormatReader {
    package init() {}

    static func recognizes(_ text: [UInt8], startingWith first: Bytes) -> Bool {
        // The others are what openssl prints before a block.
        if first.starts(withAnyOf: ["-----BEGIN ", "Bag Attributes", "Certificate:", "subject="]) {
            return text[...].holds("-----BEGIN ")
        }
        return first.allSatisfy(CredentialSigns.isTokenByte) && CredentialShapes.reason(for: first) != nil
    }

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        var node: AuditNode = AuditNode(text, key: "content", span: text.indices, isSensitive: false)
        node.obstacle = "is a key, and holds no settings to keep. Store it with `keyberth secret set`, and delete it"
        return [node]
    }
}
