/// A store's failure to hold what was acknowledged, as opposed to a failure of the test's own machinery.
struct SoakFault: Error, CustomStringConvertible {
    let description: String
}

/// What a store must hold, going by what its workers printed.
struct SoakModel {
    /// The number that each key must hold. Zero means nothing.
    private(set) var values: [String: Int] = [:]
    /// The change that was under way. Each of its keys may hold the old value or the new.
    private(set) var unsure: [String: Int]?
    /// What workers left for their successors, such as cookies.
    private(set) var notes: [String: String] = [:]
    /// Which of the two configurations has the data.
    private(set) var place = 0

    var keys: [String] { Set(values.keys).union((unsure ?? [:]).keys).subtracting(["place"]).sorted() }

    /// Applies the acknowledged changes, and returns their count.
    @discardableResult
    mutating func follow(_ output: String) -> Int {
        var acknowledged = 0
        for words in output.split(separator: "\n").map({ $0.split(separator: " ").map(String.init) }) {
            if words[0] == "try" {
                let pairs = stride(from: 1, to: words.count, by: 2).map { (words[$0], Int(words[$0 + 1]) ?? -1) }
                unsure = Dictionary(uniqueKeysWithValues: pairs)
            } else if words[0] == "ok" {
                acknowledged += 1
                acknowledge()
                for note in words.dropFirst().map({ $0.split(separator: "=") }) {
                    notes[String(note[0])] = String(note[1])
                }
            }
        }
        return acknowledged
    }

    mutating func acknowledge() {
        for (key, value) in unsure.take() ?? [:] { apply(value, to: key) }
    }

    /// Compares what a reader found, and settles the change that was under way. Returns whether any of that was made.
    mutating func check(_ found: [String: Int], of keys: [String]) throws -> Bool {
        let made = (unsure ?? [:]).filter { found[$0] == $1 && values[$0, default: 0] != $1 }
        for (key, value) in made { apply(value, to: key) }
        for key in keys where found[key] != values[key, default: 0] {
            let fate = found[key] == -1 ? "torn" : values[key, default: 0] == 0 ? "back" : "lost"
            throw SoakFault(description: "\(key) is \(fate): \(found[key] ?? -1), not \(values[key, default: 0])")
        }
        // A key that a change left empty is read from now on, in case that change turns up later.
        for key in keys { values[key, default: 0] += 0 }
        if unsure?["place"] == nil { unsure = nil }
        return !made.isEmpty
    }

    private mutating func apply(_ value: Int, to key: String) {
        if key == "place" { place = 1 - place } else { values[key] = value }
        if key.hasPrefix("account"), value == 0 { values["owned\(key.suffix(1))"] = 0 }
    }
}
