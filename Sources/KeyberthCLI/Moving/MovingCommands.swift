import Keyberth

extension Command {
    static let movingCommands: [Command] = [migrate] + backupCommands + [erase]

    private static let yes: Option = Option(
        name: "--yes", help: "Confirm that everything is to go, for good.", isRequired: true)

    private static let erase: Command = Command(
        name: "erase", options: [yes], summary: "Remove all of the app's data and keys, as an uninstall would.",
        details: "On PostgreSQL that is for every replica. Shared access groups stay, and so does any file that "
            + "Keyberth did not make, which is named. No token is revoked: run logout first for that."
    ) { call in
        let configuration: StoreConfiguration = try call.configuration()
        let named: [String] = [Option.config, .passphraseFile].compactMap(call.arguments.value)
        let report: ErasureReport = try await Stores.eraseAndReport(
            configuration, plugins: call.plugins, keeping: named)
        if !call.wantsJSON { report.left.note("Left") }
        try call.confirm(
            JSON(["erased": .bool(true), "left": report.left.json]),
            "The data and keys of \(configuration.app) are erased.")
    }
}

extension [SkippedItem] {
    var json: JSON { .array(map { JSON(["name": .string($0.name), "reason": .string($0.reason)]) }) }

    /// `verb` completes "… item: reason".
    func note(_ verb: String) { for item in self { Console.note("\(verb) \(item)") } }
}
