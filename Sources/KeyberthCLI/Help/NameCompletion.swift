import Keyberth
import KeyberthSystem

/// The names of secrets and accounts, for the shells' completions. It never unlocks, prompts, starts a service or
/// makes a store. Where it would have to, it offers nothing.
struct NameCompletion {
    enum Kind { case secret, account }

    /// The operands and values that end in a name.
    static let placeholders: [String: Kind] = [
        "ACCOUNT": .account, "OLD": .account, "VAR=ACCOUNT": .account, "VAR=NAME": .secret,
    ]
    /// The first argument of the completion scripts' call. The words of the command line follow, up to the cursor.
    static let request: String = "__complete"
    /// Any other source might show a dialog, or have a service started, to give its key.
    private static let quietKeySources: Set<String> = [
        "file", "passphrase", "secret-service", "systemd-credential", "tpm",
    ]
    private static let longestWait: Duration = .seconds(2)

    private var options: [String: String] = [:]
    private let kind: Kind
    /// The word at the cursor, and the part of it that stands before the name.
    private let current: String
    private var lead: String = ""

    /// Prints each whole word that the last of `words` could become.
    static func print(after words: [String], plugins: [StorePlugin]) async throws {
        guard let completion = NameCompletion(words), let names = try? await completion.names(plugins: plugins) else {
            return
        }
        let offers: [String] = names.filter { Text.printable($0) == $0 }.map { completion.lead + $0 }
            .filter { $0.utf8.starts(with: completion.current.utf8) }
        if !offers.isEmpty { try Console.print(offers.joined(separator: "\n")) }
    }

    /// Nil unless a name belongs at the cursor.
    private init?(_ typed: [String]) {
        guard let current = typed.last else { return nil }
        self.current = current
        let valued: Set<String> = Set(
            (Option.global + Command.all.flatMap(\.options)).filter { $0.value != nil }.map(\.name))
        var words: [String] = []
        var (awaited, isPastOptions): (String?, Bool) = (nil, false)
        for word in typed.dropLast() {
            if let name = awaited.take() {
                options[name] = word
            } else if isPastOptions || !word.hasPrefix("-") {
                words.append(word)
            } else if let sign = word.firstIndex(of: "=") {
                options[String(word[..<sign])] = String(word[sign...].dropFirst())
            } else {
                (awaited, isPastOptions) = (valued.contains(word) ? word : nil, word == "--")
            }
        }
        guard let command = Command.all.first(where: { words.starts(with: $0.words) }) else { return nil }
        if awaited == nil, !isPastOptions, current.hasPrefix("-") {
            guard let sign = current.firstIndex(of: "=") else { return nil }
            (awaited, lead) = (String(current[..<sign]), String(current[...sign]))
        }
        let placeholder: String? =
            if let awaited { command.options.first { $0.name == awaited }?.value } else {
                command.operands.dropFirst(words.count - command.words.count).first
            }
        let isSecret: Bool = placeholder == "NAME" && awaited == nil && command.words[0] == "secret"
        guard let kind = isSecret ? .secret : placeholder.flatMap({ Self.placeholders[$0] }) else { return nil }
        self.kind = kind
        if placeholder?.hasPrefix("VAR=") == true {
            guard let sign = current.dropFirst(lead.count).firstIndex(of: "=") else { return nil }
            lead = String(current[...sign])
        }
    }

    private func names(plugins: [StorePlugin]) async throws -> [String] {
        var configuration: StoreConfiguration = try configuration(plugins: plugins)
        let sources: [String] = [configuration.sessions, configuration.snapshots].compactMap { $0.key?.lowercased() }
        guard sources.allSatisfy(Self.quietKeySources.contains) else { return [] }
        configuration.onWarning = nil
        configuration.timeout = min(configuration.timeout, Self.longestWait)
        configuration.environment["KEYBERTH_KEYRING_AUTOSTART"] = "0"
        // Opening them in the usual way would also finish pending work.
        let stores: Stores = try await Stores(unchecked: configuration, plugins: plugins)
        guard kind == .secret else { return try await stores.sessions.accounts().map(\.description) }
        let items: SecretItems = try options[Option.group.name].map(stores.secrets) ?? stores.secrets
        let query: SecretQuery = SecretQuery(service: options[Option.service.name] ?? items.defaultService)
        return try await items.list(matching: query).map(\.id.account)
    }

    private func configuration(plugins: [StorePlugin]) throws -> StoreConfiguration {
        var arguments: [String] = ["status"]
        if let app = options[Option.app.name] { arguments += [Option.app.name, app] }
        if let file = options[Option.config.name] {
            // The shell has not expanded the word yet.
            let home: String? = file.hasPrefix("~/") ? processVariable("HOME") : nil
            arguments += [Option.config.name, home.map { $0 + file.dropFirst() } ?? file]
        }
        return try Invocation(arguments: Arguments(arguments), plugins: plugins).configurationWithAnyOAuth()
    }
}
