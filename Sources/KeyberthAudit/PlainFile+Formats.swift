package import Keyberth

extension PlainFile {
    /// Parses a file of any format that an audit knows. Its name helps to tell which. An error quotes no content.
    package init(parsing bytes: [UInt8], named name: String, of subject: String) throws {
        let text: [UInt8]? = Text.utf8(from: bytes)
        // What is a whole property list or JSON text is one, whatever its name.
        let builtIn: Result<PlainFile, any Error> = Result { try PlainFile(parsing: bytes, of: subject) }
        let format: FileFormat =
            (try? builtIn.get()) != nil ? .builtIn : FileFormat(of: bytes, text: text, named: name.lowercased())
        var budget: AuditBudget = AuditBudget(forFileOf: bytes.count, subject: subject)
        switch format {
        case .builtIn:
            self = try builtIn.get()
            rules = ToolRules(hasTypes: true)
        case .other(let kind): throw StoreError.refusal(of: subject, kind)
        case .read(let reader):
            let text: [UInt8] = text ?? bytes
            let root: AuditNode = try reader.root(of: text, subject: subject, budget: &budget)
            self.init(bytes, text: text, root: root, budget: budget) { other in
                var budget: AuditBudget = AuditBudget(forFileOf: bytes.count, subject: subject)
                return try reader.root(of: Text.utf8(from: other) ?? other, subject: subject, budget: &budget)
            }
            rules = ToolRules(hasTypes: reader is SharedPrefsXML)
        }
    }
}

/// Finds the values in one format of text, and where each is.
package protocol FormatReader: Sendable {
    func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode]
}

extension FormatReader {
    fileprivate func root(of text: [UInt8], subject: String, budget: inout AuditBudget) throws -> AuditNode {
        // No reader of lines makes more values than the text has lines.
        try budget.spend(values: text.count { $0 == 0x0A })
        var root: AuditNode = AuditNode(.dictionary)
        root.children = try values(in: text, of: subject, budget: &budget).numberingRepeatedKeys()
        return root
    }
}

extension AuditNode {
    init(_ value: some Collection<UInt8>, key: String, span: Range<Int>, isSensitive: Bool) {
        self.init(.data(Array(value)))
        (self.key, self.span, self.isSensitive) = (key, span, isSensitive)
    }
}

extension [AuditNode] {
    /// These formats allow a key twice, and each value needs a name of its own to be moved to.
    fileprivate func numberingRepeatedKeys() -> [AuditNode] {
        var names: UniqueNames = UniqueNames(among: compactMap(\.key))
        return map { node in
            guard let key = node.key else { return node }
            var numbered: AuditNode = node
            numbered.key = names.next(for: key) { "\(key).\($0)" }
            return numbered
        }
    }
}

extension StoreError {
    /// `kind` completes "The file is …".
    static func refusal(of subject: String, _ kind: String) -> StoreError {
        StoreError(
            .invalidInput,
            "The \(subject) is \(kind), which an audit does not read, so it was not checked. An audit reads property "
                + "lists, JSON, .env, INI, .properties, shared_prefs XML, .git-credentials, .netrc, .pgpass and PEM.")
    }
}
