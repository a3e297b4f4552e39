import Keyberth

extension Option {
    static let prompt: Option = Option(
        name: "--prompt", help: "Let polkit ask for your password or fingerprint, if a secret requires presence.")
    static let pin: Option = Option(name: "--pin", help: "With the key tpm, ask for a PIN to lock the store with.")
    static let noPIN: Option = Option(
        name: "--no-pin", help: "With the key tpm, set no PIN, even if the store had one or a passphrase.")
    static let newPassphraseFile: Option = Option(
        name: "--new-passphrase-file", value: "FILE", help: "Read the new passphrase or PIN from FILE.")
}

extension Stores {
    /// What a prompt calls it.
    var passphraseNoun: String { KeyAdministration(opened).acceptsPIN ? "PIN" : "passphrase" }
}

extension Invocation {
    /// The passphrase or PIN that the stores have, if they have one.
    func presentPassphrase(of stores: Stores) throws -> Secret? {
        stores.usesPassphrase ? try passphrase(KeyAdministration(stores.opened).acceptsPIN ? "PIN" : "Passphrase") : nil
    }

    /// The passphrase or PIN for a new key, from `option` or else --passphrase-file. Nil if the key is to have none.
    ///
    /// A PIN is optional, so a store that `hadOne`, or a passphrase, goes without only on request.
    func newPassphrase(for stores: Stores, from option: Option = .passphraseFile, hadOne: Bool) throws -> Secret? {
        let file: Option = arguments.has(option) || !arguments.has(.passphraseFile) ? option : .passphraseFile
        guard KeyAdministration(stores.opened).acceptsPIN else {
            guard !arguments.has(.pin), !arguments.has(.noPIN) else {
                throw usageError("Only the key \"tpm\" has a PIN, and the configuration names another.")
            }
            return stores.usesPassphrase ? try passphrase("New passphrase", from: file, confirming: true) : nil
        }
        guard !arguments.has(.pin) || !arguments.has(.noPIN) else {
            throw usageError("--pin and --no-pin contradict each other. Give one.")
        }
        guard !arguments.has(.noPIN), hadOne || arguments.has(.pin) || arguments.has(file) else { return nil }
        return try passphrase("New PIN", from: file, confirming: true)
    }
}
