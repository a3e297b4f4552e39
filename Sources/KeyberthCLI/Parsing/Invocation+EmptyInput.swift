import Keyberth

extension Option {
    static let requireValue: Option = Option(
        name: "--require-value", help: "Refuse empty input, which is what a failed command before the pipe gives.")
}

extension Invocation {
    /// Refuses empty input with --require-value, and otherwise returns the warning that it deserves.
    /// A line ending alone is empty too: it is what `echo "$UNSET"` prints.
    func checkInput(_ bytes: some Collection<UInt8>, of subject: String) throws -> String? {
        guard bytes.count <= 2, bytes.allSatisfy({ $0 == 0x0A || $0 == 0x0D }) else { return nil }
        let fault: String = bytes.isEmpty ? "Standard input is empty" : "Standard input is only a line ending"
        guard !arguments.has(.requireValue) else {
            throw usageError("\(fault), so the \(subject) was not changed. Check the command that feeds it.")
        }
        return "\(fault), and the \(subject) now holds no more than that. --require-value refuses it."
    }

    /// Prints a result with --json, with the warning as a member. Otherwise only the warning is printed.
    func report(_ json: JSON, warning: String?) throws {
        if let warning, !wantsJSON { Console.note("keyberth: warning: \(warning)") }
        try report(.object((json.members ?? []) + (warning.map { [JSON.Member("warning", .string($0))] } ?? [])))
    }
}
