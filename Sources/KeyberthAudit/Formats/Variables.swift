package import Keyberth

/// A `.env` file. ``EnvFile`` reads it, and this finds the lines that each assignment takes.
package struct Variables: FormatReader {
    package init() {}

    static func recognizes(_ text: [UInt8], startingWith first: Bytes) -> Bool {
        if first.starts(withAnyOf: ["export ", "export\t"]) { return true }
        return first.drop(while: INILine.isWordByte).starts(with: "=")
            && (try? EnvFile(text))?.faults.allSatisfy(isHarmless) == true
    }

    /// A move leaves `export NAME` behind when it takes the assignment.
    private static func isHarmless(_ fault: EnvFile.Fault) -> Bool {
        fault.exportedName.map { CredentialShapes.reason(for: Array($0.utf8)[...]) == nil } ?? false
    }

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        let file: EnvFile = try EnvFile(text)
        var statements: [(assignment: EnvFile.Assignment, doubt: String?)] = file.assignments.map {
            ($0, $0.looksExpandable ? "has a $ that some tools replace. Put the value in single quotes." : nil)
        }
        for fault in file.faults where !Self.isHarmless(fault) {
            guard let literal = fault.literal else {
                throw StoreError(
                    .invalidInput, "The \(subject) was not checked as a .env file. Line \(fault.line) \(fault.reason)")
            }
            statements.append((literal, fault.reason))
        }
        statements.sort { $0.assignment.line < $1.assignment.line }
        var lines: ArraySlice<Lines.Line> = Array(Lines(text))[...]
        return statements.indices.map { index in
            let (assignment, doubt): (EnvFile.Assignment, String?) = statements[index]
            let next: Int = index + 1 < statements.count ? statements[index + 1].assignment.line : .max
            lines = lines.drop { $0.number < assignment.line }
            var node: AuditNode = AuditNode(
                assignment.value.revealBytes(), key: assignment.name,
                span: Self.span(of: assignment, within: lines.prefix { $0.number < next }, in: text),
                isSensitive: CredentialKey.isSensitive(assignment.name, inherited: false))
            node.obstacle = doubt.map {
                "has a credential that cannot be read for certain. Line \(assignment.line) \($0.dropLast())"
            }
            return node
        }
    }

    /// The fewest of `lines` that give the value. The others are comments, which a line within quotes can look like.
    private static func span(of assignment: EnvFile.Assignment, within lines: ArraySlice<Lines.Line>, in text: [UInt8])
        -> Range<Int>
    {
        guard let start = lines.first?.span.lowerBound else { return 0..<0 }
        if assignment.endsAtComment, let line = lines.first?.span,
            let comment = line.dropFirst().first(where: {
                text[$0] == UInt8(ascii: "#") && [0x20, 0x09].contains(text[$0 - 1])
            })
        {
            // It stays in the file, since some readers take it for a part of the value.
            return start..<comment
        }
        var (low, high): (Int, Int) = (lines.startIndex, lines.endIndex - 1)
        while low < high {
            let middle: Int = (low + high) / 2
            let part: [UInt8] = Array(text[start..<lines[middle + 1].span.lowerBound - lines[middle + 1].indent])
            if (try? EnvFile(part))?.assignments.first?.value == assignment.value {
                high = middle
            } else {
                low = middle + 1
            }
        }
        return start..<lines[low].span.upperBound
    }
}
