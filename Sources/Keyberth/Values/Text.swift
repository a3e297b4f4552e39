/// Text as people type and save it.
package enum Text {
    /// The composed form (NFC), so that names that look and compare alike have the same bytes.
    package static func composed(_ text: String) -> String {
        if text.utf8.allSatisfy({ $0 < 0x80 }) { return text }
        var bytes: [UInt8] = []
        // The standard library's own normaliser. The other one is in full Foundation, which slows every start-up.
        text._withNFCCodeUnits { bytes.append($0) }
        return String(decoding: bytes, as: UTF8.self)
    }

    /// Checks a name once, when it is made, and returns its composed form.
    package static func identifier(_ text: String, of subject: String) throws -> String {
        // No character shrinks to less than a quarter when composed, so a longer name need not be examined.
        let name: String = text.utf8.count > Limits.identifier * 4 ? text : composed(text)
        try Limits.check(name.utf8.count, of: subject, against: Limits.identifier)
        guard !name.isEmpty else { throw StoreError(.invalidInput, "The \(subject) is empty. Give it a name.") }
        guard !name.utf8.contains(0) else {
            throw StoreError(.invalidInput, "The \(subject) holds a NUL character. Remove it.")
        }
        return name
    }

    /// The text with control characters written out, safe to show on a terminal.
    package static func printable(_ text: String) -> String {
        var result: String = ""
        for scalar in text.unicodeScalars {
            if scalar.properties.generalCategory == .control || scalar.properties.isBidiControl {
                result += "\\u{\(String(scalar.value, radix: 16))}"
            } else {
                result.unicodeScalars.append(scalar)
            }
        }
        return result
    }

    /// A name in quotes for a message, printable and of bounded length.
    package static func quoted(_ text: String) -> String {
        let scalars: String.UnicodeScalarView = text.unicodeScalars
        return
            "\"\(printable(String(String.UnicodeScalarView(scalars.prefix(255)))))\(scalars.count > 255 ? "…" : "")\""
    }

    /// A path as one word of a command that the user is told to run.
    package static func shellWord(_ path: String) -> String {
        // The shell sees a quote or a blank also where it makes one character with its neighbour.
        let scalars: [Character] = path.unicodeScalars.map(Character.init)
        if scalars.allSatisfy({ $0.isLetter || $0.isNumber || "/._-".contains($0) }) { return path }
        return "'\(scalars.map { $0 == "'" ? "'\\''" : String($0) }.joined())'"
    }

    /// Converts UTF-8 or UTF-16, with or without a byte-order mark, to plain UTF-8. Returns nil for broken UTF-16.
    package static func utf8(from bytes: [UInt8]) -> [UInt8]? {
        if bytes.starts(with: [0xEF, 0xBB, 0xBF]) { return Array(bytes.dropFirst(3)) }
        guard bytes.count >= 2 else { return bytes }
        let hasMark: Bool = bytes.starts(with: [0xFF, 0xFE]) || bytes.starts(with: [0xFE, 0xFF])
        guard hasMark || (bytes[0] == 0) != (bytes[1] == 0) else { return bytes }
        guard bytes.count.isMultiple(of: 2) else { return nil }
        let high: Int = bytes[0] == (hasMark ? 0xFE : 0) ? 0 : 1
        let units: [UInt16] = stride(from: hasMark ? 2 : 0, to: bytes.count, by: 2).map {
            UInt16(bytes[$0 + high]) << 8 | UInt16(bytes[$0 + 1 - high])
        }
        return String(validating: units, as: UTF16.self).map { Array($0.utf8) }
    }

    /// "Did you mean …?" with the nearest of `choices`, and then all of them.
    package static func suggestion(for word: String, among choices: [String]) -> String {
        guard let nearest = nearest(to: word, among: choices) else { return "There are none." }
        return "Did you mean \"\(nearest)\"?" + (choices.count > 1 ? " Valid: \(choices.joined(separator: ", "))." : "")
    }

    /// The choice that `word` is a slip or the start of, if there is one.
    package static func nearMiss(of word: String, among choices: [String]) -> String? {
        let typed: String = word.lowercased()
        let longer: Set<String> = Set(choices.filter { $0.lowercased().hasPrefix(typed) })
        if typed.utf8.count >= 3, longer.count == 1 { return longer.first }
        guard let nearest = nearest(to: word, among: choices) else { return nil }
        // Two slips turn a short word, or one that starts differently, into another word altogether.
        let isAlike: Bool = min(typed.count, nearest.count) > 5 && typed.first == nearest.lowercased().first
        return distance(typed, nearest) <= (isAlike ? 2 : 1) ? nearest : nil
    }

    private static func nearest(to word: String, among choices: [String]) -> String? {
        choices.map { ($0, distance(word, $0)) }.min { $0.1 < $1.1 }?.0
    }

    /// How many letters must be added, dropped, changed or swapped with a neighbour. Case does not count.
    private static func distance(_ word: String, _ choice: String) -> Int {
        let (left, right): ([UInt8], [UInt8]) = (
            Array(word.lowercased().utf8.prefix(64)), Array(choice.lowercased().utf8)
        )
        var (before, row): ([Int], [Int]) = ([], Array(0...right.count))
        for (index, letter) in left.enumerated() {
            var next: [Int] = [index + 1]
            for (column, other) in right.enumerated() {
                var cost: Int = min(row[column] + (letter == other ? 0 : 1), row[column + 1] + 1, next[column] + 1)
                if index > 0, column > 0, letter == right[column - 1], other == left[index - 1] {
                    cost = min(cost, before[column - 1] + 1)
                }
                next.append(cost)
            }
            (before, row) = (row, next)
        }
        return row[right.count]
    }
}
