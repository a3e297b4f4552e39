/// One line of an INI file, taken by itself.
enum INILine {
    case section(name: Bytes)
    case setting(key: Bytes, value: Bytes, hasColon: Bool)
    /// A flag with no value, the rest of a value, or something that is no INI.
    case other

    init(_ line: Bytes) {
        if let name = Self.section(line) {
            self = .section(name: name)
            return
        }
        // npm has colons within its keys, but never after a plain word.
        let word: Bytes = line.prefix(while: Self.isWordByte)
        let rest: Bytes = line[word.endIndex...].drop(while: \.isBlank)
        if !word.isEmpty, rest.starts(with: ":") {
            self =
                rest.starts(with: "://") ? .other : .setting(key: word, value: rest.dropFirst().trimmed, hasColon: true)
        } else if let sign = line.index(of: "="), sign > line.startIndex, !line[..<sign].holds("://") {
            self = .setting(key: line[..<sign].trimmed, value: line[(sign + 1)...].trimmed, hasColon: false)
        } else {
            self = .other
        }
    }

    static func isWordByte(_ byte: UInt8) -> Bool { byte.isLetterOrDigit || byte >= 0x80 || byte.isOne(of: "_-.") }

    /// What is between the brackets of a line such as `[remote "origin"]`, after which only a comment may follow.
    static func section(_ line: Bytes) -> Bytes? {
        guard line.starts(with: "["), !line.starts(withAnyOf: ["[[", "[\""]) else { return nil }
        var isQuoted: Bool = false
        let close: Int? = line.firstIndex { byte in
            if byte == UInt8(ascii: "\"") { isQuoted.toggle() }
            return byte == UInt8(ascii: "]") && !isQuoted
        }
        guard let close, line[(close + 1)...].trimmed.first?.isOne(of: "#;") != false else { return nil }
        return line[(line.startIndex + 1)..<close].trimmed
    }
}
