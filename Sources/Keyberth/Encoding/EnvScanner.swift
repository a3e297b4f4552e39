/// Takes the lines of a `.env` file one statement at a time.
struct EnvScanner {
    typealias Line = ArraySlice<UInt8>

    private let lines: [Line]
    private var index: Int = 0
    private var names: Set<String> = []
    /// A quote that was never meant to stay open hides the lines after it, so those are read again after a fault.
    /// Without a limit, that could take quadratic time.
    private var rereadsLeft: Int = 16

    init(_ text: [UInt8]) {
        var (lines, start): ([Line], Int) = ([], 0)
        for (offset, byte) in text.enumerated() where byte == 0x0A || byte == 0x0D {
            if byte == 0x0D || offset == 0 || text[offset - 1] != 0x0D { lines.append(text[start..<offset]) }
            start = offset + 1
        }
        self.lines = lines + [text[start...]]
    }

    var isAtEnd: Bool { index >= lines.count }

    /// Reads at least one line. Nil for one that assigns nothing.
    mutating func next() throws(EnvFile.Fault) -> EnvFile.Assignment? {
        let number: Int = index + 1
        // Files that were joined have a byte-order mark in the middle.
        var rest: Line = (lines[index].after("\u{FEFF}") ?? lines[index]).trimmed
        let end: Int = lines[index].endIndex
        index += 1
        if rest.isBlankOrComment { return nil }
        var isExported: Bool = false
        if let tail = rest.after("export"), tail.first?.isBlank == true, tail.trimmed.after("=") == nil {
            (rest, isExported) = (tail.trimmed, true)
        }
        let word: Line = rest.prefix { $0.isNameByte || $0 == UInt8(ascii: ".") || $0 == UInt8(ascii: "-") }
        let name: String = String(decoding: word, as: UTF8.self)
        rest = rest[word.endIndex...].trimmed
        let onlyExports: Bool = isExported && rest.isBlankOrComment
        if onlyExports, names.contains(name) { return nil }
        guard !word.isEmpty, word.count <= Limits.identifier, let tail = rest.after("=") else {
            skipPEMBlock(startingAt: number - 1)
            let reason: String =
                "is not NAME=VALUE with a name of ASCII letters, digits, _, . and -. Mend it, or put # before it."
            throw EnvFile.Fault(line: number, reason: reason, literal: nil, exportedName: onlyExports ? name : nil)
        }
        if continuesBase64(number - 1) {
            let reason: String = "may be the rest of the value before it. Put that whole value in single quotes."
            throw EnvFile.Fault(line: number, reason: reason, literal: nil)
        }
        if Self.isKey(lines[number - 1].trimmed) {
            let reason: String = "may be a key in base64. Put NAME= before it or, for an empty value, '' after it."
            throw EnvFile.Fault(line: number, reason: reason, literal: nil)
        }
        names.insert(name)
        let written: Line = lines[number - 1][tail.startIndex..<end]
        var value: EnvValue = EnvValue()
        defer { value.wipe() }
        do {
            try value.read(written, isExported: isExported) {
                guard !isAtEnd else { return nil }
                index += 1
                return lines[index - 1]
            }
        } catch {
            if index > number, rereadsLeft > 0 { (index, rereadsLeft) = (number, rereadsLeft - 1) }
            skipPEMBlock(startingAt: number - 1)
            let literal: EnvFile.Assignment = EnvFile.Assignment(
                line: number, name: name, value: Secret(bytes: written.trimmed), looksExpandable: false)
            throw EnvFile.Fault(line: number, reason: error.reason, literal: literal)
        }
        return EnvFile.Assignment(
            line: number, name: name, value: Secret(bytes: value.bytes), looksExpandable: value.looksExpandable,
            endsAtComment: value.endsAtComment)
    }

    /// Whether the line is the padded end of wrapped base64, as `echo "KEY=$(openssl rand -base64 64)"` writes it.
    private func continuesBase64(_ position: Int) -> Bool {
        let line: Line = lines[position].trimmed
        let digits: Line = line.prefix(while: \.isBase64)
        guard position > 0, line.count.isMultiple(of: 4),
            ["=", "=="].contains(where: { line[digits.endIndex...].elementsEqual($0.utf8) })
        else { return false }
        let before: Int = lines[position - 1].trimmed.reversed().prefix(while: \.isBase64).count
        let hasBothCases: Bool =
            digits.contains { (0x61...0x7A).contains($0) } && digits.contains { (0x41...0x5A).contains($0) }
        return line.count - digits.count == 2 ? before >= 8 : before >= 60 && hasBothCases
    }

    /// Whether the line is a key by itself, whose padding would make it a name.
    private static func isKey(_ line: Line) -> Bool {
        let digits: Line = line.prefix { $0.isNameByte || $0 == UInt8(ascii: "-") }
        let padding: Line = line[digits.endIndex...]
        guard line.count >= 24, line.count.isMultiple(of: 4) else { return false }
        if padding.elementsEqual("==".utf8) { return true }
        // Random text goes from digits to capitals to small letters at three of five steps, and a name at each word.
        let kinds: [UInt8] = digits.filter(\.isBase64).map { $0 >> 5 }
        let changes: Int = zip(kinds, kinds.dropFirst()).count { $0 != $1 }
        return padding.elementsEqual("=".utf8) && changes * 5 >= digits.count * 2
    }

    /// The last line of a key's base64 can end in `=`, and must not pass for a name.
    private mutating func skipPEMBlock(startingAt start: Int) {
        guard index == start + 1, lines[start].opensPEMBlock else { return }
        while !isAtEnd, case let line = lines[index].trimmed {
            let isLast: Bool = line.after("-----END ") != nil
            guard isLast || line.drop(while: { $0 != UInt8(ascii: "=") }).allSatisfy({ $0 == UInt8(ascii: "=") })
            else { return }
            index += 1
            if isLast { return }
        }
    }
}

extension UInt8 {
    var isBlank: Bool { self == 0x20 || self == 0x09 }
    var isNameStart: Bool { (0x61...0x7A).contains(self | 0x20) || self == UInt8(ascii: "_") }
    fileprivate var isBase64: Bool { (isNameByte && self != UInt8(ascii: "_")) || "+/".utf8.contains(self) }
    var isNameByte: Bool { isNameStart || (0x30...0x39).contains(self) }
}

extension EnvScanner.Line {
    var trimmed: Self {
        var rest: Self = drop(while: \.isBlank)
        while rest.last?.isBlank == true { rest.removeLast() }
        return rest
    }

    var isBlankOrComment: Bool { first { !$0.isBlank }.map { $0 == UInt8(ascii: "#") } ?? true }

    var opensPEMBlock: Bool { end(of: "-----BEGIN ") != nil && end(of: "-----END ") == nil }

    /// What follows `prefix`, if this starts with it.
    func after(_ prefix: String) -> Self? { starts(with: prefix.utf8) ? dropFirst(prefix.utf8.count) : nil }
}
