/// The manual page.
enum Manual {
    static var page: String {
        var lines: [String] = [
            ".TH KEYBERTH 1 \"\" \"Keyberth \(Help.version)\" \"User Commands\"", ".nh", ".ad l", ".SH NAME",
            "keyberth \\- \(escape(Help.tagline))",
            ".SH SYNOPSIS", ".B keyberth", escape(Help.usage), ".SH DESCRIPTION", escape(Help.streams), ".SH OPTIONS",
        ]
        lines += Option.global.flatMap { entry($0.synopsis, $0.help) }
        lines.append(".SH COMMANDS")
        for command in Command.all {
            lines += entry(command.synopsis, "\(command.summary) \(command.details)")
            if !command.options.isEmpty {
                lines += [".RS"] + command.options.flatMap { entry($0.synopsis, $0.help) } + [".RE"]
            }
        }
        lines += [".SH CONFIGURATION", escape(configuration)]
        for (section, entries) in keys { lines += [".SS \(escape(section))"] + entries.flatMap(entry) }
        lines += [".SH ENVIRONMENT"] + Help.variables.flatMap(entry) + moreVariables.flatMap(entry)
        lines += [".SH FILES"] + entry("$XDG_CONFIG_HOME/<app>/keyberth.json", "The configuration.")
        lines +=
            entry("$XDG_DATA_HOME/<app>", "Data and the journal.")
            + entry("$XDG_STATE_HOME/<app>", "Keys.")
        lines += [".SH EXIT STATUS"] + ExitCode.allCases.flatMap { entry("\($0.rawValue)", $0.meaning) }
        lines += entry("126, 127", "`run` could not start the program, or did not find it")
        lines.append(".SH EXAMPLES")
        for (purpose, commands) in examples {
            lines +=
                [".PP", escape(purpose), ".PP", ".RS 4", ".EX"] + commands.map { "\\&" + escape($0) } + [".EE", ".RE"]
        }
        return lines.joined(separator: "\n")
    }

    private static func entry(_ term: String, _ text: String) -> [String] {
        [".TP", "\\fB\(escape(term))\\fR", "\\&" + escape(text)]
    }

    private static func escape(_ text: String) -> String {
        // Some roffs would print these as typographic marks, which a shell does not take.
        let spellings: [Character: String] = ["\\": "\\e", "-": "\\-", "`": "\"", "'": "\\(aq", "~": "\\(ti"]
        return text.map { spellings[$0] ?? String($0) }.joined()
    }
}
