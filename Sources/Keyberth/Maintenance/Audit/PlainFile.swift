/// A file as another program wrote it. It parses property lists and JSON itself, and is given the values of other text.
package struct PlainFile: Sendable {
    var root: AuditNode
    package var rules: any CredentialRules = PreferenceRules()
    private let original: [UInt8]
    /// The file as UTF-8, or nil if it is binary.
    private let text: [UInt8]?
    /// What the parsing has left.
    private let budget: AuditBudget
    /// Gives the values of other bytes in this file's format.
    private let read: @Sendable ([UInt8]) throws -> AuditNode

    /// An error gives the place, and none of the content.
    package init(parsing bytes: [UInt8], of subject: String) throws {
        var budget: AuditBudget = AuditBudget(forFileOf: bytes.count, subject: subject)
        try self.init(parsing: bytes, of: subject, budget: &budget)
    }

    /// `text` is `original` as ``Text/utf8(from:)`` gives it, and the places in `root` are places in `text`.
    package init(
        _ original: [UInt8], text: [UInt8], root: AuditNode, budget: AuditBudget,
        read: @escaping @Sendable ([UInt8]) throws -> AuditNode
    ) {
        (self.original, self.text, self.root, self.budget, self.read) = (original, text, root, budget, read)
    }

    init(parsing bytes: [UInt8], of subject: String, budget: inout AuditBudget) throws {
        original = bytes
        read = { try PlainFile(parsing: $0, of: subject).root }
        if bytes.starts(with: "bplist".utf8) {
            text = nil
            root = try BinaryPropertyList(bytes, of: subject).root(budget: &budget)
        } else {
            let utf8: [UInt8] = Text.utf8(from: bytes) ?? bytes
            try budget.spend(bytes: bytes.count)
            text = utf8
            if utf8.first(where: { $0 > 0x20 }) == UInt8(ascii: "<") {
                root = try XMLPropertyList.root(of: utf8, subject: subject, budget: &budget)
            } else {
                root = try JSONOutline.root(of: utf8, subject: subject, budget: &budget)
            }
        }
        self.budget = budget
    }

    /// Marks the credentials for ``rewritten(of:)``, and returns them.
    package mutating func markCredentials() throws -> [CredentialAudit.Match] {
        var search: CredentialSearch = CredentialSearch(budget: budget, rules: rules)
        try search.visit(&root)
        return search.matches
    }

    /// The file without its credentials, in its own format and encoding. Comments and layout stay.
    ///
    /// A cut can change what the text around it means, so this throws unless the other values read as they did.
    package func rewritten(of subject: String) throws -> [UInt8] {
        let rest: [UInt8] = try withoutCredentials(of: subject)
        guard (try? read(rest))?.holdsTheRest(of: root) == true else {
            throw StoreError(
                .unsupported,
                "The \(subject) would read differently without its credentials, as when a quote is left open or a line "
                    + "ends in a backslash. Mend that, or take them out by hand.")
        }
        return rest
    }

    private func withoutCredentials(of subject: String) throws -> [UInt8] {
        guard let text else { return try BinaryPropertyList(original, of: subject).rewritten(root) }
        var kept: [UInt8] = []
        var offset: Int = 0
        for cut in Self.merged(root.cuts) {
            let line: Range<Int> = Self.wholeLine(around: cut, in: text)
            kept += text[offset..<max(offset, line.lowerBound)]
            offset = line.upperBound
        }
        kept += text[offset...]
        return inOriginalEncoding(kept)
    }

    private static func merged(_ cuts: [Range<Int>]) -> [Range<Int>] {
        cuts.sorted { $0.lowerBound < $1.lowerBound }.reduce(into: []) { merged, cut in
            guard let last = merged.last, last.upperBound == cut.lowerBound else { return merged.append(cut) }
            merged[merged.count - 1] = last.lowerBound..<cut.upperBound
        }
    }

    /// The cut with its line, if nothing else is on that line.
    private static func wholeLine(around cut: Range<Int>, in text: [UInt8]) -> Range<Int> {
        // The readers of lines leave control characters out of a span too, and a line of only those is no setting.
        let isKept: (UInt8) -> Bool = { $0 > 0x20 || $0 == 0x0A }
        let before: Int? = text[..<cut.lowerBound].lastIndex(where: isKept)
        let after: Int? = text[cut.upperBound...].firstIndex(where: isKept)
        guard [before, after].allSatisfy({ $0.map { text[$0] == 0x0A } ?? true }) else { return cut }
        return (before.map { $0 + 1 } ?? 0)..<(after.map { $0 + 1 } ?? text.count)
    }

    private func inOriginalEncoding(_ utf8: [UInt8]) -> [UInt8] {
        if original == text { return utf8 }
        if original.starts(with: [0xEF, 0xBB, 0xBF]) { return original.prefix(3) + utf8 }
        let isBigEndian: Bool = original[0] == 0xFE || original[0] == 0
        let mark: [UInt8] = original[0] >= 0xFE ? Array(original.prefix(2)) : []
        return mark
            + String(decoding: utf8, as: UTF8.self).utf16.flatMap { unit in
                withUnsafeBytes(of: isBigEndian ? unit.bigEndian : unit.littleEndian) { Array($0) }
            }
    }
}
