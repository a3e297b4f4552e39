package import Keyberth

/// `~/.netrc`: words in pairs, such as `machine example.com login ada password …`, on any number of lines.
package struct Netrc: FormatReader {
    package init() {}

    static func recognizes(_ line: Bytes) -> Bool {
        let words: [Bytes] = line.split(maxSplits: 2, whereSeparator: \.isBlank)
        guard words.count >= 2, !words[1].starts(with: "=") else { return false }
        return words[0].text == "machine" || (words[0].text == "default" && words[1].text == "login")
    }

    package func values(in text: [UInt8], of subject: String, budget: inout AuditBudget) throws -> [AuditNode] {
        var values: [AuditNode] = []
        var machine: String = "default"
        var keyword: Bytes?
        var lastLineOfMacro: Int?
        for line in Lines(text) {
            // A macro runs up to a blank line.
            lastLineOfMacro = lastLineOfMacro == line.number - 1 ? line.number : nil
            var rest: Bytes = line.content
            while lastLineOfMacro == nil, !rest.isEmpty, keyword != nil || !rest.starts(with: "#") {
                let (word, span): (Bytes, Range<Int>) = Self.word(at: rest)
                rest = rest[span.upperBound...].drop(while: \.isBlank)
                guard let first = keyword.take() else {
                    switch word.text {
                    case "default": machine = "default"
                    case "machine", "login", "user", "password", "passwd", "account", "port", "protocol", "macdef":
                        keyword = text[span]
                    default:
                        throw StoreError(
                            .invalidInput,
                            "The \(subject) is not a valid .netrc at line \(line.number): a word such as machine, "
                                + "login or password was expected. Put quotes around a value that has spaces.")
                    }
                    continue
                }
                if first.text == "machine" { machine = word.text }
                if first.text == "macdef" { lastLineOfMacro = line.number }
                try budget.spend(values: 1, bytes: machine.utf8.count)
                values.append(
                    AuditNode(
                        word, key: "\(machine).\(first.text)", span: first.startIndex..<span.upperBound,
                        isSensitive: first.starts(with: "pass")))
            }
        }
        return values
    }

    private static func word(at text: Bytes) -> (word: Bytes, span: Range<Int>) {
        if text.starts(with: "\""), let quoted = QuotedText(at: text) { return (quoted.value[...], quoted.span) }
        let word: Bytes = text.prefix { !$0.isBlank }
        return (word, word.indices)
    }
}
