import Keyberth
import KeyberthFiles

extension Command {
    static let keyCommands: [Command] =
        [
            Command(
                name: "passphrase", options: [.newPassphraseFile], summary: "Change the passphrase or the PIN.",
                details:
                    "The keys are wrapped anew, and no record is touched. If the old passphrase has leaked, run rekey --file-keys afterwards.",
                run: changePassphrase),
            Command(
                name: "rekey", options: [fileKeys], summary: "Encrypt every record under new keys.",
                details: "Other processes go on working meanwhile, and recovery codes stay valid. "
                    + "If it is interrupted, run it again and it resumes.", run: rekey),
        ] + keySlotCommands

    private static let fileKeys: Option = Option(
        name: "--file-keys", help: "Make new keys for protected files too. Earlier backups do not open later files.")

    @Sendable private static func changePassphrase(_ call: Invocation) async throws {
        let stores: Stores = try await call.openStoresAsTheyAre()
        try KeyAdministration(stores.opened).checkUsesPassphrase()
        let noun: String = stores.passphraseNoun
        let old: Secret = try call.passphrase("Present \(noun)")
        let new: Secret = try call.passphrase("New \(noun)", from: .newPassphraseFile, confirming: true)
        try await stores.changePassphrase(from: old, to: new)
        try call.confirm(JSON(["changed": .bool(true)]), "The \(noun) is changed.")
    }

    @Sendable private static func rekey(_ call: Invocation) async throws {
        let stores: Stores = try await call.openStoresAsTheyAre()
        let passphrase: Secret? = try call.presentPassphrase(of: stores)
        let bar: ProgressBar = ProgressBar("Re-encrypting")
        defer { bar.finish() }
        let report: RekeyReport = try await stores.rekey(passphrase: passphrase, progress: bar.show)
        bar.finish()
        #if Sodium
        if call.arguments.has(fileKeys) {
            if let passphrase { try await stores.unlockThisProcess(with: passphrase, needing: nil) }
            try await ProtectedFiles(stores).replaceKeys()
        }
        #endif
        try call.confirm(JSON(["rekeyed": JSON(report.rekeyed), "damaged": JSON(report.damaged)]), report.summary)
    }
}

extension RekeyReport {
    var summary: String {
        "Records under new keys: \(rekeyed)."
            + (damaged > 0
                ? " Damaged: \(damaged). Those with no readable name are gone; `keyberth doctor` lists the rest." : "")
    }
}
