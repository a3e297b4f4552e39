/// What stands to the right of the equals sign in a `.env` file.
struct EnvValue {
    typealias Line = EnvScanner.Line

    /// Its reason completes "Line 3 …".
    struct Doubt: Error {
        let reason: String
    }

    private static let backslash: UInt8 = UInt8(ascii: "\\")
    private static let single: UInt8 = UInt8(ascii: "'")
    private static let double: UInt8 = UInt8(ascii: "\"")

    private(set) var bytes: [UInt8] = []
    private(set) var looksExpandable: Bool = false
    private(set) var endsAtComment: Bool = false

    /// `nextLine` gives the following lines, for as long as a quote is open.
    mutating func read(_ written: Line, isExported: Bool, nextLine: () -> Line?) throws(Doubt) {
        let text: Line = written.drop(while: \.isBlank)
        if let quote = text.first, quote == Self.single || quote == Self.double {
            guard try readQuoted(text.dropFirst(), until: quote, nextLine: nextLine).isBlankOrComment else {
                throw Doubt(reason: "has a quote that is left open, or text after the closing one. Check its quotes.")
            }
        } else {
            try readBare(written, isExported: isExported)
        }
        guard !bytes.contains(0), String(validating: bytes, as: UTF8.self) != nil else {
            throw Doubt(reason: "has a value that is not UTF-8 text. Save the file as UTF-8.")
        }
    }

    mutating func wipe() { Secret.wipe(&bytes) }

    private mutating func readBare(_ written: Line, isExported: Bool) throws(Doubt) {
        let comment: Int? = written.indices.dropFirst().first {
            written[$0] == UInt8(ascii: "#") && written[$0 - 1].isBlank
        }
        let text: Line = written[..<(comment ?? written.endIndex)].trimmed
        let isInQuotes: Bool = !text.count { $0 == Self.double }.isMultiple(of: 2)
        if let comment, isInQuotes || (text.isEmpty && written[comment...].dropFirst().first?.isBlank == false) {
            throw Doubt(reason: "has a # that may start its value or a comment. Put the value in single quotes.")
        }
        if let doubt = Self.doubt(aboutBare: text, isExported: isExported) {
            throw Doubt(reason: "\(doubt). Put the value in single quotes.")
        }
        bytes += text
        endsAtComment = comment != nil
        looksExpandable = text.indices.contains { Self.startsExpansion(text[$0...]) }
    }

    private static func doubt(aboutBare text: Line, isExported: Bool) -> String? {
        if ["`", "$'", "“", "”", "„", "‘", "’"].contains(where: { text.after($0) != nil }) {
            return "starts its value with a mark that may or may not be meant as a quote"
        }
        if text.last == backslash { return "ends in a backslash, which may or may not continue it" }
        if isExported, text.last == UInt8(ascii: ";") { return "ends in a semicolon, which a shell would drop" }
        if text.opensPEMBlock { return "starts a value of several lines with no quote" }
        let spaces: [String] = ["\u{A0}", "\u{200B}", "\u{202F}", "\u{3000}", "\u{FEFF}"]
        if spaces.contains(where: { text.after($0) != nil || text.suffix($0.utf8.count).elementsEqual($0.utf8) }) {
            return "has an invisible character at one end of its value"
        }
        // A connection string has such words too, but in lower case.
        let hasSecondName: Bool = text.split(whereSeparator: \.isBlank).dropFirst().contains { word in
            let name: Line = word.prefix(while: \.isNameByte)
            return name.first?.isNameStart == true && word[name.endIndex...].after("=") != nil
                && (isExported || !name.contains { (0x61...0x7A).contains($0) })
        }
        return hasSecondName ? "may hold one assignment or several" : nil
    }

    /// Returns what follows the closing quote on its line.
    private mutating func readQuoted(_ start: Line, until quote: UInt8, nextLine: () -> Line?) throws(Doubt) -> Line {
        var rest: Line = start
        var (hasControlEscape, hasPlainBackslash): (Bool, Bool) = (false, false)
        while true {
            guard let byte = rest.first else {
                guard let line = nextLine() else {
                    throw Doubt(reason: "opens a quote that is never closed. Close it.")
                }
                bytes.append(0x0A)
                rest = line
                continue
            }
            if quote == Self.single, byte == quote || byte == Self.backslash, let tail = Self.afterApostrophe(rest) {
                bytes.append(quote)
                rest = tail
                continue
            }
            if quote == Self.double, Self.startsExpansion(rest) { looksExpandable = true }
            rest.removeFirst()
            if byte == quote { break }
            guard quote == Self.double, byte == Self.backslash else {
                bytes.append(byte)
                continue
            }
            switch rest.popFirst().map(Unicode.Scalar.init) {
            case nil, "'"?: throw Self.unclearBackslash
            case let letter? where "nrt".unicodeScalars.contains(letter):
                bytes.append(letter == "n" ? 0x0A : letter == "r" ? 0x0D : 0x09)
                hasControlEscape = true
            case let mark? where "\\\"$`".unicodeScalars.contains(mark): bytes.append(UInt8(mark.value))
            case let other?:
                bytes += [byte, UInt8(other.value)]
                hasPlainBackslash = true
            }
        }
        // As in "C:\Users\nina".
        if hasControlEscape, hasPlainBackslash { throw Self.unclearBackslash }
        return rest
    }

    private static let unclearBackslash: Doubt = Doubt(
        reason: "has a backslash that may or may not be an escape. Double it, or put the value in single quotes.")

    /// What follows an apostrophe within single quotes, as shells and Docker Compose each spell it.
    private static func afterApostrophe(_ text: Line) -> Line? {
        if let tail = afterShellsApostrophe(text) { return tail }
        guard let tail = text.after(#"\'"#), !tail.isBlankOrComment else { return nil }
        return afterShellsApostrophe(text.dropFirst()) == nil ? tail : nil
    }

    private static func afterShellsApostrophe(_ text: Line) -> Line? { text.after(#"'\''"#) ?? text.after(#"'"'"'"#) }

    private static func startsExpansion(_ text: Line) -> Bool {
        guard text.first == UInt8(ascii: "$"), let next = text.dropFirst().first else { return false }
        return next.isNameStart || next == UInt8(ascii: "{") || next == UInt8(ascii: "(")
    }
}
