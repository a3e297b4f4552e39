import FoundationEssentials
import Keyberth
import KeyberthPreferences

extension Command {
    static let preferenceCommands: [Command] = [
        Command(
            name: "prefs set", operands: ["KEY", "JSON"], options: [suite, .group],
            summary: "Store a shared preference.",
            details: "Text needs its JSON quotes, as in '\"metric\"'. Preferences are not encrypted."
        ) { call in
            let value: JSON = try JSON(parsing: Array(call.operands[1].utf8), of: "value")
            try await preferences(call).update { try $0.set(json: Data(value.bytes), named: call.operands[0]) }
            try call.report(JSON(["key": .string(call.operands[0])]))
        },
        Command(
            name: "prefs get", operands: ["KEY"], options: [suite, .group],
            summary: "Print a shared preference as JSON."
        ) { call in
            guard let value = try await preferences(call).values().json(named: call.operands[0]) else {
                throw StoreError(.missing, "There is no preference \(Text.quoted(call.operands[0])).")
            }
            try Console.print(String(decoding: value, as: UTF8.self))
        },
        Command(
            name: "prefs delete", operands: ["KEY"], options: [suite, .group],
            summary: "Remove a shared preference, if there is one."
        ) { call in
            try await preferences(call).update { try $0.set(json: nil, named: call.operands[0]) }
            try call.report(JSON(["key": .string(call.operands[0])]))
        },
        Command(
            name: "prefs list", options: [suite, .group], summary: "List a suite's shared preferences.",
            details: "Each line has a key, a tab and the value as JSON."
        ) { call in
            let values: PreferenceValues = try await preferences(call).values()
            let found: [(key: String, value: JSON)] = try values.names.compactMap { key in
                try values.json(named: key).map { (key, try JSON(parsing: Array($0), of: "preference")) }
            }
            let lines: [String] = found.map { "\(Text.printable($0.key))\t\($0.value.text)" }
            try call.report(
                .array(found.map { JSON(["key": .string($0.key), "value": $0.value]) }),
                text: lines.isEmpty ? nil : lines.joined(separator: "\n"))
        },
    ]

    private static let suite: Option = Option(
        name: "--suite", value: "SUITE", help: "The suite. The default is standard.")

    private static func preferences(_ call: Invocation) throws -> SharedPreferences {
        try SharedPreferences(
            call.configuration(), suite: call.arguments.value(of: suite) ?? "standard",
            accessGroup: call.arguments.value(of: .group))
    }
}
