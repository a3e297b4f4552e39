/// Numbers the names that come again in a file. A name that comes once stays as it is, so no number may take it.
package struct UniqueNames {
    private var taken: Set<String>
    /// The last number that each name got. Its first use counts as 1.
    private var numbers: [String: Int] = [:]

    package init(among names: some Sequence<String>) { taken = Set(names) }

    /// `name` itself the first time, and after that the next free one of its `numbered` forms.
    package mutating func next(for name: String, numbered: (Int) -> String) -> String {
        var number: Int = numbers[name, default: 0] + 1
        while number > 1, !taken.insert(numbered(number)).inserted { number += 1 }
        numbers[name] = number
        return number == 1 ? name : numbered(number)
    }
}
