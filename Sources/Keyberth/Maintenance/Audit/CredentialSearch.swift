/// One walk over a file's values, which marks and collects those that look like credentials.
struct CredentialSearch {
    /// How many documents inside one another are looked into.
    private static let nestingLimit: Int = 2

    private struct Finding {
        let path: AuditPath
        let reason: String
        let value: Secret
        var obstacle: String?
    }

    private var findings: [Finding] = []
    private var budget: AuditBudget
    private var nesting: Int = 0
    private let rules: any CredentialRules

    init(budget: AuditBudget, rules: any CredentialRules) {
        self.budget = budget
        self.rules = rules
    }

    /// Two paths can read the same, as the key `a.b` and the key `b` within `a` do. The later one gets a number.
    var matches: [CredentialAudit.Match] {
        var names: UniqueNames = UniqueNames(among: findings.lazy.map(\.path.name))
        return findings.map { found in
            CredentialAudit.Match(
                name: names.next(for: found.path.name) { found.path.appending("\($0)").name }, reason: found.reason,
                value: found.value, obstacle: found.obstacle)
        }
    }

    mutating func visit(_ root: inout AuditNode) throws { try visit(&root, isSensitive: false) { AuditPath() } }

    /// `path` is worked out only for a match, since most values are none.
    private mutating func visit(_ node: inout AuditNode, isSensitive: Bool, path: () -> AuditPath) throws {
        let bytes: [UInt8]
        switch node.value {
        case .other: return
        case .text(let text): bytes = Array(text.utf8)
        case .data(let data): bytes = data
        case .dictionary, .list: return try visitChildren(of: &node, isSensitive: isSensitive, path: path)
        }
        guard let reason = try reason(for: bytes, key: node.key, isSensitive: isSensitive) else { return }
        try budget.spend(matches: 1)
        node.isCredential = true
        findings.append(Finding(path: path(), reason: reason, value: Secret(bytes: bytes), obstacle: node.obstacle))
    }

    private mutating func visitChildren(of node: inout AuditNode, isSensitive: Bool, path: () -> AuditPath) throws {
        var known: AuditPath?
        for index in node.children.indices {
            if case .other = node.children[index].value { continue }
            let key: String? = node.children[index].key
            let inherited: Bool =
                node.children[index].isSensitive ?? key.map { CredentialKey.isSensitive($0, inherited: isSensitive) }
                ?? isSensitive
            try visit(&node.children[index], isSensitive: inherited) { [rules] in
                let parent: AuditPath = known ?? path()
                known = parent
                // A key can be a token too, and names are printed.
                return parent.appending(key.flatMap { rules.mayPrint(key: $0) ? $0 : nil } ?? "\(index)")
            }
            // The key leaves the file with its value, and only the value is stored.
            if node.children[index].isCredential, let key, !rules.mayPrint(key: key), let last = findings.indices.last {
                findings[last].obstacle =
                    "has a key that is itself a credential, and would be lost. Take it out by hand"
            }
        }
    }

    private mutating func reason(for bytes: [UInt8], key: String?, isSensitive: Bool) throws -> String? {
        if let reason = rules.reason(for: bytes, key: key, isSensitive: isSensitive) { return reason }
        return try holdsCredential(bytes) ? "an encoded value with a credential" : nil
    }

    /// Apps often keep a `Codable` value as JSON or a property list inside one string or piece of data.
    private mutating func holdsCredential(_ bytes: [UInt8]) throws -> Bool {
        guard nesting < Self.nestingLimit,
            ["{", "[", "<?xml", "bplist"].contains(where: { bytes.starts(with: $0.utf8) })
        else { return false }
        var inner: AuditNode
        do {
            inner = try PlainFile(parsing: bytes, of: "value", budget: &budget).root
        } catch {
            // Text that only starts like a document is none. One that is too large may hide a credential.
            if budget.isSpent { throw error }
            return false
        }
        let known: Int = findings.count
        nesting += 1
        defer {
            nesting -= 1
            findings.removeLast(findings.count - known)
        }
        try visit(&inner)
        return findings.count > known
    }
}
