import Keyberth

/// A parsed command line. Options may stand anywhere, and `--` ends them.
///
/// No error repeats an operand or an option's value: it could be a secret typed in the wrong place.
package struct Arguments: Sendable {
    /// Nil when help or the version was asked for without a whole command.
    let command: Command?
    /// The operands or, with no command, the words that were given.
    let operands: [String]
    private let values: [String: [String]]

    package init(_ arguments: [String]) throws {
        var words: [String] = []
        var values: [String: [String]] = [:]
        var rest: ArraySlice<String> = arguments[...]
        let known: [Option] = Option.global + Command.all.flatMap(\.options)
        var unknown: String?
        while let argument = rest.popFirst() {
            if argument == "--" { break }
            guard Self.isOption(argument) else {
                words.append(argument)
                continue
            }
            let parts: [Substring] = argument.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
            let name: String = argument == "-h" ? Option.help.name : String(parts[0])
            guard let option = known.first(where: { $0.name == name }) else {
                unknown = unknown ?? name
                continue
            }
            // The first mistake is the one to report. After it, only the command is still looked for.
            guard unknown == nil else {
                if option.value != nil, parts.count == 1 { _ = rest.popFirst() }
                continue
            }
            guard option.value != nil || parts.count == 1 else { throw usageError("\(name) takes no value.") }
            guard let value = option.value == nil ? "" : parts.count == 2 ? String(parts[1]) : rest.popFirst() else {
                throw usageError("\(name) needs a value: \(option.synopsis).")
            }
            values[name, default: []].append(value)
        }
        words += rest
        if let unknown { throw Self.unknownOption(unknown, among: words) }
        if words.first == "help" || arguments.isEmpty {
            words = Array(words.dropFirst())
            values[Option.help.name] = [""]
        }
        self.values = values
        command = Command.all.first { words.starts(with: $0.words) }
        operands = Array(words.dropFirst(command?.words.count ?? 0))
        // Without the separator, these two may have been meant for the program.
        let lacksSeparator: Bool = command?.takesProgram == true && operands.count > rest.count
        if lacksSeparator || (!has(.help) && !has(.version)) { try check(afterSeparator: rest.count) }
    }

    func has(_ option: Option) -> Bool { values[option.name] != nil }
    func value(of option: Option) -> String? { values[option.name]?.first }
    func values(of option: Option) -> [String] { values[option.name] ?? [] }

    private func check(afterSeparator: Int) throws {
        guard let command else { throw unknownCommand() }
        let usage: String = "Usage: keyberth \(command.synopsis)"
        for (name, given) in values.sorted(by: { $0.key < $1.key }) {
            guard let option = (Option.global + command.options).first(where: { $0.name == name }) else {
                throw usageError(
                    "`\(command.name)` does not take \(name).\(Self.hint(for: name, in: command)) \(usage)")
            }
            guard given.count == 1 || option.repeats || option.value == nil else {
                throw usageError("\(name) is given twice.")
            }
        }
        if command.takesProgram {
            guard !operands.isEmpty else { throw usageError("PROGRAM is missing. \(usage)") }
            guard operands.count <= afterSeparator else { throw usageError("Put -- before the program. \(usage)") }
            return
        }
        if operands.count < command.operands.count {
            throw usageError("\(command.operands[operands.count]) is missing. \(usage)")
        }
        if operands.count > command.operands.count {
            throw usageError("There are too many arguments. Secrets and content come on standard input. \(usage)")
        }
        if let missing = command.options.first(where: { $0.isRequired && !has($0) }) {
            throw usageError("\(missing.synopsis) is required. \(usage)")
        }
    }

    private func unknownCommand() -> StoreError {
        guard let first = operands.first else {
            return usageError("A command is missing. `keyberth --help` lists them.")
        }
        let family: [String] = Command.all.filter { $0.words[0] == first }.compactMap(\.words.last)
        guard family.isEmpty else {
            let near: String? = operands.dropFirst().first.flatMap { Text.nearMiss(of: $0, among: family) }
            let hint: String = near.map { " Did you mean `\(first) \($0)`?" } ?? ""
            return usageError("`\(first)` must be followed by one of: \(family.joined(separator: ", ")).\(hint)")
        }
        let near: String? = Text.nearMiss(of: first, among: Command.all.map { $0.words[0] } + ["help"])
        let hint: String = near.map { " Did you mean `\($0)`?" } ?? ""
        return usageError("There is no command \(Text.quoted(first)).\(hint) `keyberth --help` lists them.")
    }

    private static func unknownOption(_ name: String, among words: [String]) -> StoreError {
        // If the option was meant to take a value, that may stand before the command.
        let command: Command? = [words[...], words.dropFirst()].lazy.compactMap { words in
            Command.all.first { words.starts(with: $0.words) }
        }.first
        let advice: String =
            command?.takesProgram == true
            ? "Put -- before the program." : "Put -- before a name that starts with a hyphen."
        return usageError("There is no option \(Text.quoted(name)).\(hint(for: name, in: command)) \(advice)")
    }

    private static func hint(for name: String, in command: Command?) -> String {
        let names: [String] = ((command?.options ?? []) + Option.global).map { String($0.name.dropFirst(2)) }
        return Text.nearMiss(of: String(name.drop { $0 == "-" }), among: names).map { " Did you mean --\($0)?" } ?? ""
    }

    /// A lone hyphen and a negative number are operands.
    private static func isOption(_ argument: String) -> Bool {
        argument.utf8.first == UInt8(ascii: "-")
            && argument.utf8.dropFirst().first.map { !(0x30...0x39).contains($0) } == true
    }
}

func usageError(_ message: String) -> StoreError { StoreError(.invalidInput, message) }

extension Arguments {
    func seconds(of option: Option) throws -> Double? {
        try value(of: option).map { text in
            guard let seconds = Double(text), seconds.isFinite, seconds >= 0 else {
                throw usageError("\(option.name) takes a number of seconds, such as 3600.")
            }
            return seconds
        }
    }
}
