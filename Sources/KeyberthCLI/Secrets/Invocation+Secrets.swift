import Keyberth

extension Option {
    static let service: Option = Option(
        name: "--service", value: "SERVICE", help: "The service. The default is the app's identifier.")
    static let group: Option = Option(
        name: "--group", value: "GROUP", help: "A shared access group that the configuration lists.")
    static let portable: Option = Option(
        name: "--portable", help: "Let the secret leave this device, in an export or a copied vault.")
}

extension Invocation {
    /// The items of the group that --group names, or else the app's own.
    func secretItems(in stores: Stores) throws -> SecretItems {
        try arguments.value(of: .group).map(stores.secrets) ?? stores.secrets
    }

    func secretID(_ name: String, in items: SecretItems) throws -> SecretID {
        try SecretID(service: arguments.value(of: .service) ?? items.defaultService, account: name)
    }

    /// Reads a secret that the user has named, and lets polkit ask if --prompt is given.
    func readSecret(_ id: SecretID, from items: SecretItems) async throws -> ReadOutcome<StoredSecret> {
        try await items.read(id, allowingPrompt: arguments.has(.prompt))
    }
}

extension Stores {
    /// Throws while a credential could be neither read nor saved. A tool that heard "none" would ask for a password.
    func requireUsableForCredentials() async throws {
        let state: LockState = try await lockState()
        guard storage.details.protection.allowsReading(in: state) else { throw state.refusal.error }
    }
}

extension SecretItems {
    func encodes(_ value: Secret) -> Bool { (store as? any EncodingStore)?.encodes(value) == true }

    /// What to say of a value that other programs will not find as it is.
    func encodingWarning(for value: Secret) -> String? {
        guard encodes(value) else { return nil }
        let cause: String =
            encodes(value.withoutLineEnding)
            ? "it is not one line of plain ASCII" : "it ends in a line ending, which `printf %s` would not add"
        return "Other clients of the store, such as secret-tool, will see this value encoded, because \(cause). "
            + "Keyberth gives it back exactly."
    }
}
