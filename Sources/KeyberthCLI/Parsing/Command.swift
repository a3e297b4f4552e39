/// One thing that `keyberth` does. Parsing, help, the manual and shell completions are all drawn from these.
struct Command: Sendable {
    /// One or two words, such as `secret set`.
    let name: String
    /// The placeholders of its operands, all required.
    var operands: [String] = []
    /// What its first operand completes to, if not to paths.
    var choices: [String] = []
    var options: [Option] = []
    /// Whether a program and its arguments follow `--`. They are then the operands.
    var takesProgram: Bool = false
    /// One line for the list of commands.
    let summary: String
    /// More for the command's own help.
    var details: String = ""
    let run: @Sendable (Invocation) async throws -> Void

    static let all: [Command] =
        lockCommands + statusCommands + sessionCommands + secretCommands + [runProgram] + credentialCommands
        + displayCommands + keyCommands
        + movingCommands + helpCommands

    var words: [String] { name.split(separator: " ").map(String.init) }

    var synopsis: String {
        let choices: [String] = options.map {
            $0.isRequired ? $0.synopsis : "[\($0.synopsis)]\($0.repeats ? "..." : "")"
        }
        return ([name] + operands + choices + program).joined(separator: " ")
    }

    /// The synopsis without the options.
    var heading: String { ([name] + operands + program).joined(separator: " ") }

    private var program: [String] { takesProgram ? ["-- PROGRAM..."] : [] }
}

struct Option: Sendable {
    /// With its two hyphens.
    let name: String
    /// The placeholder of its value, or nil for a flag. `FILE` and `CONFIG` complete as paths.
    var value: String?
    let help: String
    var choices: [String] = []
    var isRequired: Bool = false
    var repeats: Bool = false

    var synopsis: String { value.map { "\(name) \($0)" } ?? name }
}

extension Option {
    static let config: Option = Option(name: "--config", value: "FILE", help: "The configuration file.")
    static let app: Option = Option(name: "--app", value: "ID", help: "The app, such as com.example.walks.")
    static let json: Option = Option(name: "--json", help: "Print results and errors as JSON.")
    static let passphraseFile: Option = Option(
        name: "--passphrase-file", value: "FILE",
        help:
            "Read the passphrase from FILE. It unlocks this command alone, except with init, unlock, recover and a migrate that makes a store or changes its key."
    )
    static let help: Option = Option(name: "--help", help: "Show help.")
    static let version: Option = Option(name: "--version", help: "Show the version.")

    /// The options that every command takes.
    static let global: [Option] = [.config, .app, .json, .passphraseFile, .help, .version]

    static let protection: Option = Option(
        name: "--protection", value: "CLASS",
        help: "whenUnlocked, writableWhenLocked, afterFirstUnlock or always (A to D).",
        choices: ["whenUnlocked", "writableWhenLocked", "afterFirstUnlock", "always"])
}
