import FoundationEssentials
import Keyberth

extension Command {
    static let secretCommands: [Command] = [
        Command(
            name: "secret set", operands: ["NAME"],
            options: [
                .protection, .portable, deviceOnly, requiresPassphrase, requirePresence, .service, .group, label, kind,
                attribute,
                expiresIn, reset,
                .requireValue,
            ],
            summary: "Store the exact bytes on standard input.",
            details: "A secret that is replaced keeps the options that are not given."
        ) { call in
            let options: SecretOptions = try options(call)
            let (items, id): (SecretItems, SecretID) = try await item(call)
            let value: Secret = try Console.readSecret(of: "secret")
            let warning: String? =
                try value.withBytes { try call.checkInput($0, of: "secret") } ?? items.encodingWarning(for: value)
            try await items.save(value, for: id, options: options)
            try call.report(JSON(["service": .string(id.service), "name": .string(id.account)]), warning: warning)
        },
        Command(
            name: "secret get", operands: ["NAME"], options: [.service, .group, .prompt],
            summary: "Print a secret's exact bytes.",
            details: "With --json, the value is in base64."
        ) { call in
            let (items, id): (SecretItems, SecretID) = try await item(call)
            let stored: StoredSecret = try await call.readSecret(id, from: items).required(
                "secret \(Text.quoted(id.account))")
            guard call.wantsJSON else { return try Console.write(stored.value) }
            let value: JSON.Member = JSON.Member(
                "base64", .string(Data(stored.value.revealBytes()).base64EncodedString()))
            try call.report(.object((json(id, stored.details).members ?? []) + [value]))
        },
        Command(
            name: "secret delete", operands: ["NAME"], options: [.service, .group],
            summary: "Remove a secret, if there is one."
        ) { call in
            let (items, id): (SecretItems, SecretID) = try await item(call)
            try await items.remove(id)
            try call.report(JSON(["service": .string(id.service), "name": .string(id.account)]))
        },
        Command(
            name: "secret list", options: [listedService, .group, kind, attribute],
            summary: "List secrets without reading them.",
            details: "It prints one name on each line, followed by a tab and the service if that is not the app's own."
        ) { call in
            let query: SecretQuery = SecretQuery(
                service: call.arguments.value(of: listedService),
                kind: call.arguments.value(of: kind).map(SecretKind.init),
                attributes: try attributes(call))
            let items: SecretItems = try await call.secretItems(in: call.openStores())
            let found: [SecretListing] = try await items.list(matching: query)
            let lines: [String] = found.map {
                Text.printable($0.id.account)
                    + ($0.id.service == items.defaultService ? "" : "\t\(Text.printable($0.id.service))")
            }
            try call.report(
                .array(found.map { json($0.id, $0.details) }), text: lines.isEmpty ? nil : lines.joined(separator: "\n")
            )
        },
        secretImport,
    ]

    private static let deviceOnly: Option = Option(name: "--device-only", help: "Keep the secret to this device.")
    private static let resettable: KeyValuePairs<String, SecretOptions.Fields> = [
        "protection": .protection, "portable": .thisDeviceOnly, "requires-passphrase": .requiresPassphrase,
        "require-presence": .requiresPresence, "label": .label, "kind": .kind, "attributes": .attributes,
        "expiry": .expiresAt, "all": .all,
    ]
    private static let reset: Option = Option(
        name: "--reset", value: "OPTION",
        help: "Put an option back to what a new secret gets: \(resettable.map(\.key).joined(separator: ", ")). "
            + "It may be repeated.", choices: resettable.map(\.key), repeats: true)
    private static let requiresPassphrase: Option = Option(
        name: "--requires-passphrase", help: "Refuse a store that has no passphrase.")
    private static let requirePresence: Option = Option(
        name: "--require-presence",
        help: "Give the secret only after polkit has asked for your password or fingerprint.")
    private static let listedService: Option = Option(
        name: "--service", value: "SERVICE", help: "List only this service. The default is every service.")
    private static let expiresIn: Option = Option(
        name: "--expires-in", value: "SECONDS", help: "Let the secret become missing after so long.")
    private static let label: Option = Option(name: "--label", value: "TEXT", help: "A name for people.")
    private static let kind: Option = Option(
        name: "--kind", value: "KIND",
        help: "genericPassword, internetPassword, key, certificate, identity, or your own.",
        choices: ["genericPassword", "internetPassword", "key", "certificate", "identity"])
    private static let attribute: Option = Option(
        name: "--attribute", value: "KEY=VALUE", help: "An attribute, which is not secret. It may be repeated.",
        repeats: true)

    private static func item(_ call: Invocation) async throws -> (SecretItems, SecretID) {
        let items: SecretItems = try await call.secretItems(in: call.openStores())
        return (items, try call.secretID(call.operands[0], in: items))
    }

    private static func options(_ call: Invocation) throws -> SecretOptions {
        let given: Arguments = call.arguments
        guard !given.has(.portable) || !given.has(deviceOnly) else {
            throw usageError("--portable and --device-only contradict each other. Give one.")
        }
        var options: SecretOptions = SecretOptions(
            protection: try call.protection(),
            thisDeviceOnly: given.has(.portable) || given.has(deviceOnly) ? given.has(deviceOnly) : nil,
            requiresPassphrase: given.has(requiresPassphrase), kind: given.value(of: kind).map(SecretKind.init),
            label: given.value(of: label), attributes: try attributes(call))
        options.requiresPresence = given.has(requirePresence)
        options.expiresAt = try given.seconds(of: expiresIn).map { Date() + $0 }
        for name in given.values(of: reset) {
            guard let fields = resettable.first(where: { $0.key == name.lowercased() })?.value else {
                throw usageError("--reset takes one of: \(reset.choices.joined(separator: ", ")).")
            }
            options.resets.formUnion(fields)
        }
        return options
    }

    private static func attributes(_ call: Invocation) throws -> [String: String] {
        try call.arguments.values(of: attribute).reduce(into: [:]) { attributes, pair in
            let parts: [Substring] = pair.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
            guard parts.count == 2 else { throw usageError("--attribute takes KEY=VALUE.") }
            attributes[String(parts[0])] = String(parts[1])
        }
    }

    private static func json(_ id: SecretID, _ details: SecretDetails) -> JSON {
        JSON([
            "service": .string(id.service), "name": .string(id.account),
            "protection": .string(details.protection.description),
            "thisDeviceOnly": .bool(details.thisDeviceOnly), "requiresPassphrase": .bool(details.requiresPassphrase),
            "requiresPresence": .bool(details.requiresPresence), "kind": .string(details.kind.description),
            "label": details.label.map(JSON.string),
            "expiresAt": details.expiresAt.map { JSON($0) },
            "attributes": .object(
                details.attributes.filter {
                    ![SecretDetails.expiryAttribute, SecretDetails.presenceAttribute].contains($0.key)
                }.sorted(by: <).map {
                    JSON.Member($0.key, .string($0.value))
                }),
        ])
    }
}
