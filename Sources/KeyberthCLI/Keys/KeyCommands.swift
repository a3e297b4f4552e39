import Keyberth

extension Command {
    static let keyCommands: [Command] = [
        Command(
            name: "passphrase", options: [newPassphraseFile], summary: "Change the passphrase.",
            details:
                "The keys are wrapped anew, and no record is touched. If the old passphrase has leaked, run rekey afterwards."
        ) { call in
            let stores: Stores = try await call.openStoresAsTheyAre()
            try KeyAdministration(stores.opened).checkUsesPassphrase()
            let old: Secret = try call.passphrase("Present passphrase")
            let new: Secret = try call.passphrase("New passphrase", from: newPassphraseFile, confirming: true)
            try await stores.changePassphrase(from: old, to: new)
            try call.confirm(JSON(["changed": .bool(true)]), "The passphrase is changed.")
        },
        Command(
            name: "rekey", summary: "Encrypt every record under new keys.",
            details: "Other processes go on working meanwhile. If it is interrupted, run it again and it resumes."
        ) { call in
            let stores: Stores = try await call.openStoresAsTheyAre()
            let passphrase: Secret? = stores.usesPassphrase ? try call.passphrase("Passphrase") : nil
            let bar: ProgressBar = ProgressBar("Re-encrypting")
            defer { bar.finish() }
            let report: RekeyReport = try await stores.rekey(passphrase: passphrase, progress: bar.show)
            bar.finish()
            let damage: String =
                report.damaged > 0
                ? " Damaged: \(report.damaged). Those with no readable name are gone; `keyberth doctor` lists the rest."
                : ""
            try call.confirm(
                JSON(["rekeyed": JSON(report.rekeyed), "damaged": JSON(report.damaged)]),
                "Records under new keys: \(report.rekeyed).\(damage)")
        },
    ]

    private static let newPassphraseFile: Option = Option(
        name: "--new-passphrase-file", value: "FILE", help: "Read the new passphrase from FILE.")
}
