package import Keyberth

/// libpq's `~/.pgpass`: `host:port:database:user:password` on each line.
package struct PasswordFile: FormatReader {
    package init() {}

    static func recognizes(_ line: Bytes) -> Bool {
        guard let fields = fields(of: line), !fields[0].contains(where: { $0.isOne(of: "= ") }) else { return false }
        return fields[1] == [UInt8(ascii: "*")] || (!fields[1].isEmpty && fields[1].allSatisfy(\.isDigit))
    }

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        try Lines(text).lazy.filter { !$0.content.starts(with: "#") }.map { line in
            // Spaces at the end belong to the password.
            let whole: Bytes = text[line.span.lowerBound...].prefix { $0 != 0x0A && $0 != 0x0D }
            guard let fields = Self.fields(of: whole) else {
                throw StoreError(
                    .invalidInput,
                    "The \(subject) is not a valid .pgpass at line \(line.number): it needs five fields.")
            }
            let name: String = fields.prefix(4).map { $0[...].text }.joined(separator: ":")
            return AuditNode(fields[4], key: "\(name).password", span: whole.indices, isSensitive: true)
        }
    }

    /// All five. A backslash takes the next character as it is.
    private static func fields(of line: Bytes) -> [[UInt8]]? {
        var fields: [[UInt8]] = [[]]
        var rest: Bytes = line
        while let byte = rest.popFirst() {
            if byte == UInt8(ascii: ":"), fields.count < 5 {
                fields.append([])
            } else {
                fields[fields.count - 1].append(byte == UInt8(ascii: "\\") ? rest.popFirst() ?? byte : byte)
            }
        }
        return fields.count == 5 ? fields : nil
    }
}
