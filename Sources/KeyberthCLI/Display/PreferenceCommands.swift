import FoundationEssentials
import Keyberth
import KeyberthPreferences

extension Command {
    static let preferenceCommands: [Command] = [
        Command(
            name: "prefs set", operands: ["KEY", "JSON"], options: [suite, group],
            summary: "Store a shared preference.",
            details: "Text needs its JSON quotes, as in '\"metric\"'. Preferences are not encrypted."
        ) { call in
            let value: JSON = try JSON(parsing: Array(call.operands[1].utf8), of: "value")
            try await preferences(call).update { try $0.set(json: Data(value.bytes), named: call.operands[0]) }
            try call.report(JSON(["key": .string(call.operands[0])]))
        },
        Command(
            name: "prefs get", operands: ["KEY"], options: [suite, group], summary: "Print a shared preference as JSON."
        ) { call in
            guard let value = try await preferences(call).values().json(named: call.operands[0]) else {
                throw StoreError(.missing, "There is no preference \(Text.quoted(call.operands[0])).")
            }
            try Console.print(String(decoding: value, as: UTF8.self))
        },
        Command(
            name: "prefs delete", operands: ["KEY"], options: [suite, group],
            summary: "Remove a shared preference, if there is one."
        ) { call in
            try await preferences(call).update { try $0.set(json: nil, named: call.operands[0]) }
            try call.report(JSON(["key": .string(call.operands[0])]))
        },
        Command(
            name: "audit", operands: ["FILE"], options: [move],
            summary: "Name the credentials in a plain preferences file.",
            details:
                "It reads XML and binary property lists and JSON, prints no value, and exits 1 if any stay in the file.",
            run: audit),
    ]

    private static let suite: Option = Option(
        name: "--suite", value: "SUITE", help: "The suite. The default is standard.")
    private static let group: Option = Option(
        name: "--group", value: "GROUP", help: "A shared access group that the configuration lists.")
    private static let move: Option = Option(
        name: "--move", help: "Store each as a secret, check it, and then remove it from the file.")

    private static func preferences(_ call: Invocation) throws -> SharedPreferences {
        try SharedPreferences(
            call.configuration(), suite: call.arguments.value(of: suite) ?? "standard",
            accessGroup: call.arguments.value(of: group))
    }

    @Sendable private static func audit(_ call: Invocation) async throws {
        let audit: CredentialAudit = try await CredentialAudit(file: call.operands[0])
        let moves: Bool = call.arguments.has(move)
        if moves { try await audit.move(to: call.openStores().secrets) }
        let found: [CredentialAudit.Match] = audit.matches
        if call.wantsJSON {
            let matches: [JSON] = found.map { JSON(["name": .string($0.name), "reason": .string($0.reason)]) }
            try call.report(JSON(["matches": .array(matches), "moved": JSON(moves ? found.count : 0)]))
        } else {
            for match in found { try Console.print("\(Text.printable(match.name))\t\(match.reason)") }
            let next: String =
                moves
                ? "They are now secrets of these names, and gone from the file."
                : "--move puts them in the secret store."
            Console.note(
                found.isEmpty ? "Nothing looks like a credential." : "Credentials found: \(found.count). \(next)")
        }
        if !moves, !found.isEmpty { throw Exit(code: .failure) }
    }
}
