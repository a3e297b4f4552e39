/// Text that is kept as bytes, because a file need not be UTF-8 and a place in it is an index.
typealias Bytes = ArraySlice<UInt8>

extension UInt8 {
    var isBlank: Bool { self <= 0x20 }
    var isDigit: Bool { (0x30...0x39).contains(self) }
    var isUppercase: Bool { (0x41...0x5A).contains(self) }
    var isLowercase: Bool { (0x61...0x7A).contains(self) }
    var isLetterOrDigit: Bool { isDigit || isUppercase || isLowercase }

    func isOne(of characters: StaticString) -> Bool { characters.withUTF8Buffer { $0.contains(self) } }
}

extension Bytes {
    var text: String { String(decoding: self, as: UTF8.self) }
    var lowercased: Bytes { map { $0.isUppercase ? $0 | 0x20 : $0 }[...] }

    var trimmed: Bytes {
        let rest: Bytes = drop(while: \.isBlank)
        return rest[..<(rest.lastIndex { !$0.isBlank }.map { $0 + 1 } ?? rest.startIndex)]
    }

    func starts(with word: String) -> Bool { starts(with: word.utf8) }
    func starts(withAnyOf words: [String]) -> Bool { words.contains { starts(with: $0.utf8) } }
    func ends(with word: String) -> Bool { suffix(word.utf8.count).elementsEqual(word.utf8) }
    func ends(withAnyOf words: [String]) -> Bool { words.contains(where: ends) }
    func holds(_ word: String) -> Bool { range(of: word) != nil }
    func index(of character: Unicode.Scalar) -> Int? { firstIndex(of: UInt8(ascii: character)) }

    /// Where `word` first is.
    func range(of word: String) -> Range<Int>? {
        let first: UInt8? = word.utf8.first
        return indices.first { self[$0] == first && self[$0...].starts(with: word) }.map { $0..<$0 + word.utf8.count }
    }
}

/// The lines of a text that are not blank, whichever way they end.
struct Lines: Sequence, IteratorProtocol {
    struct Line {
        /// Counted from 1.
        let number: Int
        /// How many blanks it starts with.
        let indent: Int
        /// It has no blanks at either end.
        let content: Bytes
        /// Where it ends, after any blanks.
        let end: Int

        var span: Range<Int> { content.indices }
        var isComment: Bool { content.starts(withAnyOf: ["#", ";"]) }
    }

    private var rest: Bytes
    private var number: Int = 0

    init(_ text: [UInt8]) { rest = text[...] }

    mutating func next() -> Line? {
        while !rest.isEmpty {
            let whole: Bytes = rest.prefix { $0 != 0x0A && $0 != 0x0D }
            rest = rest[whole.endIndex...]
            rest = rest.dropFirst(rest.starts(with: [0x0D, 0x0A]) ? 2 : 1)
            number += 1
            let content: Bytes = whole.trimmed
            if !content.isEmpty {
                return Line(
                    number: number, indent: content.startIndex - whole.startIndex, content: content, end: whole.endIndex
                )
            }
        }
        return nil
    }
}
