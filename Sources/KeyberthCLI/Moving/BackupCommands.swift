import Keyberth
import KeyberthBackup

extension Command {
    #if Sodium
    static let backupCommands: [Command] = [
        Command(
            name: "export", operands: ["FILE"], options: [includeDeviceOnly, .prompt, backupPassphraseFile],
            summary: "Write sessions, secrets and the keys of protected files to one encrypted file.",
            details: "For a backup that restores everything, give --include-device-only. Without it, what is kept to "
                + "this device is left out, and in the vault and the keyring that is the default for everything.",
            run: export),
        Command(
            name: "import", operands: ["FILE"], options: [backupPassphraseFile],
            summary: "Add what an export holds and the store lacks.",
            details: "The whole file is verified first. Nothing is replaced, and an account that signed out stays so."
        ) { call in
            let stores: Stores = try await call.openStores()
            let passphrase: Secret = try call.backupPassphrase(confirming: false)
            let bar: ProgressBar = ProgressBar("Importing")
            defer { bar.finish() }
            let report: ImportReport = try await stores.importBackup(
                from: call.operands[0], passphrase: passphrase, progress: bar.show)
            bar.finish()
            report.skipped.note("Skipped the")
            try call.confirm(
                JSON([
                    "sessions": JSON(report.sessions), "items": JSON(report.items), "secrets": JSON(report.secrets),
                    "fileKeys": JSON(report.fileKeys),
                    "unchanged": JSON(report.unchanged), "skipped": report.skipped.json,
                ]),
                "Imported sessions: \(report.sessions), secrets: \(report.secrets)\(mention(report.fileKeys)). "
                    + "There already: \(report.unchanged). Skipped: \(report.skipped.count).")
        },
    ]

    private static let includeDeviceOnly: Option = Option(
        name: "--include-device-only",
        help: "Put in what is kept to this device too, so that import restores everything.")

    @Sendable private static func export(_ call: Invocation) async throws {
        let stores: Stores = try await call.openStores()
        let passphrase: Secret = try call.backupPassphrase(confirming: true)
        let options: ExportOptions = ExportOptions(
            includesDeviceOnly: call.arguments.has(includeDeviceOnly), allowsPrompt: call.arguments.has(.prompt))
        let bar: ProgressBar = ProgressBar("Exporting")
        defer { bar.finish() }
        let report: ExportReport = try await stores.exportBackup(
            to: call.operands[0], passphrase: passphrase, options: options, progress: bar.show)
        bar.finish()
        report.skipped.note("Left out the")
        var warning: String?
        if report.deviceOnly > 0 {
            warning =
                (report.sessions + report.secrets == 0
                    ? "THIS EXPORT HOLDS NO SECRET AND NO SESSION, because all are kept to this device."
                    : "This export lacks what is kept to this device.")
                + " For a backup that restores everything, run it again with --include-device-only."
        }
        if !call.wantsJSON {
            Console.note(
                "Exported sessions: \(report.sessions), secrets: \(report.secrets)\(mention(report.fileKeys)). "
                    + "Left out as device-only: \(report.deviceOnly).")
        }
        try call.report(
            JSON([
                "sessions": JSON(report.sessions), "items": JSON(report.items), "secrets": JSON(report.secrets),
                "fileKeys": JSON(report.fileKeys),
                "deviceOnly": JSON(report.deviceOnly), "skipped": report.skipped.json,
            ]), warning: warning)
    }

    private static func mention(_ fileKeys: Int) -> String {
        fileKeys == 0 ? "" : ", keys of protected files: \(fileKeys)"
    }
    #else
    static let backupCommands: [Command] = []
    #endif

    fileprivate static let backupPassphraseFile: Option = Option(
        name: "--export-passphrase-file", value: "FILE",
        help: "Read the export's passphrase from FILE, if it is not the one in --passphrase-file.")
}

extension Invocation {
    fileprivate func backupPassphrase(confirming: Bool) throws -> Secret {
        let option: Option =
            arguments.has(Command.backupPassphraseFile) ? Command.backupPassphraseFile : .passphraseFile
        return try passphrase("Passphrase of the export", from: option, confirming: confirming)
    }
}
