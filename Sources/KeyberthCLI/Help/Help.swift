import Keyberth

/// The text of `--help`.
enum Help {
    static let version: String = "1.1.0"
    static let tagline: String = "keep an app's login secrets and its widgets' display data"
    static let usage: String = "[--config FILE] [--app ID] [--json] COMMAND"
    static let streams: String =
        "Secrets come on standard input, never as arguments. Results go to standard output, and the rest to standard error."
    static let variables: [(name: String, meaning: String)] = [
        ("KEYBERTH_CONFIG", "The configuration file, in place of $XDG_CONFIG_HOME/<app>/keyberth.json."),
        ("KEYBERTH_APP", "The app, when no file and no --app names it."),
        ("KEYBERTH_SESSIONS_BACKEND", "Overrides sessions.backend."),
        ("KEYBERTH_SNAPSHOTS_BACKEND", "Overrides snapshots.backend."),
    ]

    /// Every command, or those that start with `family` if there are any.
    static func overview(of family: String?) -> String {
        let members: [Command] = Command.all.filter { $0.words[0] == family }
        let commands: [(String, String)] = (members.isEmpty ? Command.all : members).map {
            ($0.heading, $0.summary)
        }
        return [
            "keyberth: \(tagline)", "Usage: keyberth \(usage)", table("Commands", commands),
            table("Options", Option.global.map { ($0.synopsis, $0.help) }), table("Environment", variables),
            table("Exit codes", ExitCode.allCases.map { ("\($0.rawValue)", $0.meaning) }),
            Text.wrap("\(streams) `keyberth COMMAND --help` tells more.", indent: 0),
        ].joined(separator: "\n\n")
    }

    static func page(for command: Command) -> String {
        [
            "Usage: keyberth \(command.synopsis)", Text.wrap("\(command.summary) \(command.details)", indent: 0),
            table("Options", (command.options + Option.global).map { ($0.synopsis, $0.help) }),
        ].joined(separator: "\n\n")
    }

    private static func table(_ title: String, _ rows: [(String, String)]) -> String {
        let width: Int = (rows.map(\.0.count).max() ?? 0) + 2
        let lines: [String] = rows.map {
            "  \($0)\(String(repeating: " ", count: width - $0.count))\(Text.wrap($1, indent: width + 2))"
        }
        return (["\(title):"] + lines).joined(separator: "\n")
    }
}

extension Command {
    static let helpCommands: [Command] = [
        Command(
            name: "completions", operands: ["SHELL"], choices: ["bash", "zsh", "fish"],
            summary: "Print completions for bash, zsh or fish."
        ) {
            try Console.print(try Completions.script(for: $0.operands[0]))
        },
        Command(name: "manual", summary: "Print the manual page, in roff.") { _ in try Console.print(Manual.page) },
    ]
}
