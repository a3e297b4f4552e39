package import Keyberth

/// One URL on each line, as in `~/.git-credentials`.
package struct AddressList: FormatReader {
    package init() {}

    static func recognizes(_ line: Bytes) -> Bool {
        let scheme: Bytes = line.prefix { $0.isLetterOrDigit || $0.isOne(of: "+-") }
        return !scheme.isEmpty && line[scheme.endIndex...].starts(with: "://")
    }

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        try Lines(text).lazy.filter { !$0.isComment }.map { line in
            guard Self.recognizes(line.content), let separator = line.content.range(of: "://") else {
                throw StoreError(
                    .invalidInput, "The \(subject) starts as a list of URLs, but line \(line.number) is not one.")
            }
            // All before the last @ is left out of the name: a token may be the user, and a password may be unescaped.
            let start: Int = line.content.lastIndex(of: UInt8(ascii: "@")).map { $0 + 1 } ?? separator.upperBound
            let address: Address = Address(line.content[start...])
            return AuditNode(
                line.content, key: address.host.text, span: line.span, isSensitive: false)
        }
    }
}
