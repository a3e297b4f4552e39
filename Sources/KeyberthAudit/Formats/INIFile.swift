package import Keyberth

/// Lines of `key = value` under optional `[sections]`: the files of git, AWS, npm, pip, MySQL, systemd and Java.
///
/// It is the last format to be tried, so a line that fits none of them refuses the file.
package struct INIFile: FormatReader {
    static let toml: String = "TOML with tables in lists or values, or with values of several lines"
    /// Sections in which any key is the name of a credential.
    private static let secretSections: [String] = ["secrets", "tokens", "passwords", "credentials"]

    private let isProperties: Bool

    /// Java's properties have no sections or quotes, and their own escapes.
    package init(isProperties: Bool = false) { self.isProperties = isProperties }

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        var values: [AuditNode] = []
        var section: String?
        // Of the last key with no value on its line. Python's tools put a list of any text under such a key.
        var listIndent: Int = .max
        var lines: Lines = Lines(text)
        while let line = lines.next() {
            if line.isComment || (isProperties && line.content.starts(with: "!")) { continue }
            if line.indent <= listIndent { listIndent = .max }
            try budget.spend(bytes: section?.utf8.count ?? 0)
            switch isProperties ? Self.property(line.content) : INILine(line.content) {
            case .section(let name):
                section = Self.printableName(of: name)
                var node: AuditNode = AuditNode(name, key: section ?? "", span: line.span, isSensitive: false)
                node.obstacle = "has a credential in the name of a section, at line \(line.number). Take it out by hand"
                values.append(node)
            case .setting(let key, let value, let hasColon):
                if let kind = foreignFormat(key, value, hasColon: hasColon, isInSection: section != nil, line) {
                    throw StoreError.refusal(of: subject, kind)
                }
                if value.isEmpty { listIndent = min(listIndent, line.indent) }
                let end: Int = endOfValue(value, on: line, taking: &lines)
                let raw: Bytes = text[value.startIndex..<end]
                // To Java, blanks at the end belong to the value.
                values.append(
                    setting(key, isProperties ? raw.drop(while: \.isBlank) : raw.trimmed, on: line, in: section))
            case .other:
                // A flag as git and MySQL write it, or MySQL's !include.
                let isFlag: Bool = line.content.allSatisfy(INILine.isWordByte) || line.content.starts(with: "!")
                guard let section, isFlag || line.indent > listIndent else {
                    throw StoreError.refusal(of: subject, Self.kind(ofTextWith: line))
                }
                values.append(
                    AuditNode(line.content, key: "\(section).entry", span: line.span, isSensitive: false))
            }
        }
        return values
    }

    private func setting(_ key: Bytes, _ raw: Bytes, on line: Lines.Line, in section: String?) -> AuditNode {
        let value: INIValue = INIValue(raw, isProperties: isProperties)
        let name: String = [section, key.text].compactMap(\.self).joined(separator: ".")
        let isInherited: Bool = Self.secretSections.contains(section?.lowercased() ?? "")
        var node: AuditNode = AuditNode(
            value.bytes, key: name, span: line.span.lowerBound..<value.end,
            isSensitive: CredentialKey.isSensitive(key.text, inherited: isInherited))
        if value.isAmbiguous {
            node.obstacle =
                "has a credential at line \(line.number) with a comment, a backslash or several lines, which tools "
                + "read in different ways. Put the value on one line, in double quotes, with each backslash doubled"
        }
        return node
    }

    /// A value goes on after a backslash, to the end of a PEM block, and over lines that are indented more than its key.
    private func endOfValue(_ value: Bytes, on first: Lines.Line, taking lines: inout Lines) -> Int {
        var last: Lines.Line = first
        var isInBlock: Bool = value.holds("-----BEGIN ") && !value.holds("-----END ")
        while true {
            var ahead: Lines = lines
            guard let next = ahead.next() else { break }
            let backslashes: Int = last.content.reversed().prefix { $0 == UInt8(ascii: "\\") }.count
            let isJoined: Bool =
                !backslashes.isMultiple(of: 2) && next.number == last.number + 1
                && (!isProperties || last.end == last.span.upperBound)
            let standsAlone: Bool = Self.standsAlone(next)
            let isIndented: Bool = !isProperties && next.indent > first.indent && !standsAlone
            // A Windows path may end in a backslash, and must not hide the setting after it.
            guard
                (isJoined && (isProperties || !standsAlone || next.indent > first.indent)) || isIndented
                    || (isInBlock && !standsAlone)
            else { break }
            isInBlock = (isInBlock || next.content.holds("-----BEGIN ")) && !next.content.holds("-----END ")
            (lines, last) = (ahead, next)
        }
        return isProperties ? last.end : last.span.upperBound
    }

    /// The padding of base64 makes no setting of a line, and neither do the headers of a PEM block.
    private static func standsAlone(_ line: Lines.Line) -> Bool {
        switch INILine(line.content) {
        case .section: true
        case .setting(let key, let value, let hasColon):
            hasColon
                ? !["Proc-Type", "DEK-Info"].contains(key.text)
                : !value.allSatisfy { $0 == UInt8(ascii: "=") } || key.endIndex < line.content.index(of: "=") ?? 0
        case .other: line.isComment
        }
    }

    private func foreignFormat(_ key: Bytes, _ value: Bytes, hasColon: Bool, isInSection: Bool, _ line: Lines.Line)
        -> String?
    {
        if isProperties { return nil }
        if hasColon, !isInSection {
            return value.isEmpty || line.content.holds(": ") ? "YAML" : Self.kind(ofTextWith: line)
        }
        let isOpenList: Bool = value.starts(with: "[") && !value.holds("]") && (value.count == 1 || value.holds(","))
        let isTable: Bool = value.starts(withAnyOf: ["{", "[{", "[ {"]) && value.holds(" = ")
        if isOpenList || isTable || value.starts(withAnyOf: ["\"\"\"", "'''"]) { return Self.toml }
        // A line of base64 with its padding, or a command.
        let isPadded: Bool =
            key.count >= 20 && value.allSatisfy { $0 == UInt8(ascii: "=") } && !key.holds("_")
            && key.contains(where: \.isDigit) && key.contains(where: \.isLowercase)
        let isCommand: Bool = !isInSection && key.contains { $0.isBlank || $0.isOne(of: "(,") }
        return isPadded || isCommand ? Self.kind(ofTextWith: line) : nil
    }

    private static func kind(ofTextWith line: Lines.Line) -> String {
        if line.content.starts(withAnyOf: ["---", "%YAML", "- "]), !line.content.starts(with: "----") { return "YAML" }
        return line.content.starts(with: "[[") ? toml : "text of an unknown format (line \(line.number) is no setting)"
    }

    /// Java ends a key at an equals sign, a colon or a blank.
    private static func property(_ line: Bytes) -> INILine {
        let end: Int =
            line.indices.first { index in
                (line[index].isBlank || line[index].isOne(of: "=:"))
                    && (index == line.startIndex || line[index - 1] != UInt8(ascii: "\\"))
            } ?? line.endIndex
        let rest: Bytes = line[end...].trimmed
        return .setting(
            key: line[..<end], value: rest.starts(withAnyOf: ["=", ":"]) ? rest.dropFirst().trimmed : rest,
            hasColon: false)
    }

    /// `remote "origin"` is `remote.origin`, as git has it. A URL with a user in it is left out.
    private static func printableName(of section: Bytes) -> String {
        let parts: [Bytes] = section.split(separator: UInt8(ascii: "\"")).map(\.trimmed)
        return parts.filter { !$0.isEmpty && !($0.holds("://") && $0.holds("@")) }.map(\.text).joined(separator: ".")
    }
}
