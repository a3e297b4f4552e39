import FoundationEssentials
import Keyberth

/// What a running command is given: its arguments, its stores and its terminal.
struct Invocation: Sendable {
    let arguments: Arguments
    let plugins: [StorePlugin]
    let environment: [String: String] = ProcessInfo.processInfo.environment
    let passphraseFiles: Passphrase.Files = Passphrase.Files()

    var operands: [String] { arguments.operands }
    var wantsJSON: Bool { arguments.has(.json) }

    func configuration() throws -> StoreConfiguration { try configurationWithAnyOAuth().checkingOAuth() }

    /// The configuration, even if its `oauth` section cannot be read.
    func configurationWithAnyOAuth() throws -> StoreConfiguration {
        var configuration: StoreConfiguration = try readConfiguration().printingWarnings()
        if let file = arguments.value(of: .passphraseFile) { configuration.inputFiles.append(file) }
        return configuration
    }

    /// The configuration as it is written, with no hook for warnings.
    func readConfiguration() throws -> StoreConfiguration {
        let named: String? = arguments.value(of: .app)
        if let file = arguments.value(of: .config) ?? variable("KEYBERTH_CONFIG") {
            return try StoreConfiguration.read(
                file: file, app: named, fallbackApp: variable("KEYBERTH_APP"), environment: environment)
        }
        guard let app = named ?? variable("KEYBERTH_APP") else {
            throw usageError("No app is named. Give --app ID or --config FILE, or set KEYBERTH_APP or KEYBERTH_CONFIG.")
        }
        return try StoreConfiguration.read(app: app, environment: environment)
    }

    /// Opens the stores, and unlocks them for this process alone if a passphrase file is given.
    func openStores() async throws -> Stores {
        let stores: Stores = try await openStoresAsTheyAre()
        try await unlockIfAsked(stores)
        return stores
    }

    /// The same for the session commands, which a bad `oauth` section stops only when they need the server.
    func openStoresWithAnyOAuth() async throws -> Stores {
        let stores: Stores = try await Stores.open(try configurationWithAnyOAuth(), plugins: plugins)
        try await unlockIfAsked(stores)
        return stores
    }

    func openStoresAsTheyAre() async throws -> Stores {
        try await Stores.open(try configuration(), plugins: plugins)
    }

    func unlockIfAsked(_ stores: Stores) async throws {
        guard let passphrase = try givenPassphrase(for: stores) else { return }
        try await stores.unlockThisProcess(with: passphrase, needing: arguments.value(of: .group))
    }

    /// The content of the passphrase file, if one is given and the stores take it.
    func givenPassphrase(for stores: Stores) throws -> Secret? {
        stores.usesPassphrase ? try arguments.value(of: .passphraseFile).map(passphraseFiles.read) : nil
    }

    /// The passphrase from the file that `option` names, or else from the terminal.
    func passphrase(_ prompt: String, from option: Option = .passphraseFile, confirming: Bool = false) throws -> Secret
    {
        if let file = arguments.value(of: option) { return try passphraseFiles.read(file) }
        return try Passphrase.ask(prompt, confirming: confirming, otherwise: option)
    }

    func protection() throws -> Protection? { try arguments.value(of: .protection).map(Protection.init) }

    /// Prints a result: `json` with --json, and otherwise `text`, if there is any.
    func report(_ json: JSON, text: String? = nil) throws {
        if let line = wantsJSON ? json.text : text { try Console.print(line) }
    }

    /// Prints a result with --json, and otherwise says on standard error what was done.
    func confirm(_ json: JSON, _ message: String) throws {
        if wantsJSON { try Console.print(json.text) } else { Console.note(message) }
    }

    private func variable(_ name: String) -> String? { environment[name].flatMap { $0.isEmpty ? nil : $0 } }
}
