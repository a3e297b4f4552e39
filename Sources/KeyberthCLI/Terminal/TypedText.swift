import Keyberth

/// What has been typed or pasted at a hidden prompt, with the editing that a terminal would do.
final class TypedText {
    /// The terminal's editing keys. Zero stands for none.
    struct Keys {
        var erase: UInt8 = 0x7F
        var eraseWord: UInt8 = 0x17
        var eraseLine: UInt8 = 0x15
        var end: UInt8 = 0x04
        var literal: UInt8 = 0x16
    }

    private static let newline: UInt8 = 0x0A
    private static let pasteStart: [UInt8] = Array("\u{1B}[200~".utf8)
    private static let pasteEnd: [UInt8] = Array("\u{1B}[201~".utf8)

    private let keys: Keys
    private let limit: Int
    /// It never grows, so that no copy is left in freed memory.
    private var bytes: [UInt8] = []
    /// The last bytes that came, in which the marks around a paste are looked for.
    private var recent: [UInt8] = [UInt8](repeating: 0, count: 6)
    private var isInPaste: Bool = false
    private var isLiteral: Bool = false
    private var isAtLineEnd: Bool = false
    private var isEnded: Bool = false
    private(set) var isOverLimit: Bool = false
    /// Whether more came after the end-of-file key, which a paste must then have held.
    private(set) var isCutShort: Bool = false

    init(keys: Keys, limit: Int) {
        self.keys = keys
        self.limit = limit
        bytes.reserveCapacity(limit + 16)
    }

    deinit {
        // What was erased is still in the array's memory, past its end.
        bytes += repeatElement(0, count: bytes.capacity - bytes.count)
        Secret.wipe(&bytes)
        Secret.wipe(&recent)
    }

    /// Whether this could be all of it, unless more follows at once.
    var mayBeComplete: Bool { isEnded || (isAtLineEnd && !isInPaste && (isOverLimit || !isUnclosed)) }

    /// Whether a line has ended, and yet more must come.
    var awaitsMoreLines: Bool { isAtLineEnd && !mayBeComplete }

    var lineCount: Int { content.count { $0 == Self.newline } + 1 }

    /// One line is taken without its ending. Several keep theirs, since a key file is not valid without the last.
    var secret: Secret { Secret(bytes: lineCount == 1 ? content : bytes.prefix(content.count + 1)) }

    func take(_ byte: UInt8) {
        let previous: UInt8 = recent[recent.count - 1]
        recent.removeFirst()
        recent.append(byte)
        if isEnded {
            if ![keys.end, 0, Self.newline, 0x0D].contains(byte) { isCutShort = true }
        } else if recent == Self.pasteStart || recent == Self.pasteEnd {
            isInPaste = recent == Self.pasteStart
            bytes.removeLast(min(bytes.count, recent.count - 1))
            isAtLineEnd = bytes.last == Self.newline
        } else if isLiteral {
            isLiteral = false
            append(byte)
        } else if byte == 0x0D || byte == Self.newline {
            if byte == 0x0D || previous != 0x0D { append(Self.newline) }
            isAtLineEnd = true
        } else if isInPaste {
            append(byte)
        } else {
            edit(with: byte)
        }
    }

    private var content: ArraySlice<UInt8> {
        bytes.prefix(bytes.lastIndex { $0 != Self.newline }.map { $0 + 1 } ?? 0)
    }

    private func append(_ byte: UInt8) {
        isAtLineEnd = false
        // There is room past the limit for a line's end and a paste's mark, which are not part of the text.
        if bytes.count < limit + 8 { bytes.append(byte) } else { isOverLimit = true }
    }

    private func edit(with byte: UInt8) {
        switch byte {
        // The kernel hands over an end-of-file that was typed ahead as a zero.
        case 0, keys.end:
            if bytes.last != Self.newline { append(Self.newline) }
            isEnded = true
        case keys.literal: isLiteral = true
        case keys.erase, 0x08:
            eraseWhile { $0 & 0xC0 == 0x80 }
            if let last = bytes.last, last != Self.newline { bytes.removeLast() }
        case keys.eraseWord:
            eraseWhile { $0 == 0x20 }
            eraseWhile { $0 != 0x20 }
        case keys.eraseLine: eraseWhile { _ in true }
        default: append(byte)
        }
    }

    private func eraseWhile(_ isErased: (UInt8) -> Bool) {
        while let last = bytes.last, last != Self.newline, isErased(last) { bytes.removeLast() }
    }

    /// Whether the text starts a PEM block or a JSON object and has not ended it. A paste may pause for any time.
    private var isUnclosed: Bool {
        let text: ArraySlice<UInt8> = bytes.drop { $0 <= 0x20 }
        guard text.first == UInt8(ascii: "{"), [nil, UInt8(ascii: "\"")].contains(text.dropFirst().first { $0 > 0x20 })
        else {
            let marks: [ArraySlice<UInt8>] = text.split(separator: Self.newline).map { $0.drop { $0 <= 0x20 } }
            return marks.last { $0.starts(with: "-----BEGIN ".utf8) || $0.starts(with: "-----END ".utf8) }
                .map { $0.starts(with: "-----BEGIN ".utf8) && !$0.contains("-----END ".utf8) } ?? false
        }
        var (depth, isInString, isEscaped): (Int, Bool, Bool) = (0, false, false)
        for byte in text {
            if isInString {
                // No JSON string holds a line's end, so this is some other text.
                if byte == Self.newline { return false }
                isInString = isEscaped || byte != UInt8(ascii: "\"")
                isEscaped = !isEscaped && byte == UInt8(ascii: "\\")
            } else if byte == UInt8(ascii: "\"") {
                isInString = true
            } else if byte == UInt8(ascii: "{") || byte == UInt8(ascii: "}") {
                depth += byte == UInt8(ascii: "{") ? 1 : -1
            }
        }
        return depth > 0
    }
}
