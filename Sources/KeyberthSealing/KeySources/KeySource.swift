#if Sodium
import Keyberth

/// The configured way to the key of a store's slot: a provider, or else a passphrase.
struct KeySource: Sendable {
    private static let builtIn: [String] = ["file", "passphrase", "secret-service", "systemd-credential"]

    let name: String
    let provider: (any KeyProvider)?
    /// The provider, if it is the keyring, whose lock is then the store's.
    let keyring: KeyringKeyProvider?
    /// The provider's keys, if it is a device.
    let hardware: HardwareKeys?
    /// The key that the store may still be under, while that changes.
    let previous: KeyFile?
    let context: BackendContext

    init(_ context: BackendContext, isShared: Bool) async throws {
        name = context.settings.key?.lowercased() ?? "file"
        switch name {
        case "passphrase": provider = nil
        case "file": provider = try FileKeyProvider(fileIn: context, isShared: isShared)
        case "systemd-credential": provider = try FileKeyProvider(credentialIn: context)
        case "secret-service": provider = try await KeyringKeyProvider(context)
        default: provider = try Self.provider(named: name, among: context.plugins)
        }
        keyring = provider as? KeyringKeyProvider
        previous = context.settings.previousKeyFile.map { KeyFile(path: $0, subject: "previous key file") }
        hardware = (provider as? any HardwareKeyProvider).map { HardwareKeys($0, context: context) }
        self.context = context
        guard hardware == nil || !isShared else {
            throw StoreError(
                .configuration,
                "The key source \(Text.quoted(name)) is bound to one machine, and replicas must share one key. Name another."
            )
        }
        guard previous == nil || provider is FileKeyProvider else {
            throw StoreError(
                .configuration,
                "previousKeyFile works with the keys file and systemd-credential. For others, use `keyberth migrate --to CONFIG`."
            )
        }
    }

    var isPassphrase: Bool { provider == nil }
    /// Whether it gives a key before any unlock. For a device with a PIN, that is only the device key.
    var needsNoUnlock: Bool { provider != nil && keyring == nil }

    /// Whether a new slot would be behind a passphrase or a PIN.
    func takesPassphrase(ifGiven passphrase: Secret?) -> Bool { isPassphrase || (hardware != nil && passphrase != nil) }

    func takesPassphrase(for entry: KeyHeader.Entry) -> Bool {
        isPassphrase || (hardware != nil && entry.sourceSlot?.stretch != nil)
    }

    func isOfSameKind(as slot: KeyHeader.Slot) -> Bool {
        hardware == nil
            ? slot.kind == .plain && (slot.stretch != nil) == isPassphrase
            : slot.kind == .hardware && slot.sourceName == name
    }

    /// An empty slot, and the key to fill it with.
    func makeKey(passphrase: Secret?) async throws -> (slot: KeyHeader.Slot, key: Secret) {
        guard let provider else { return try await changing(KeyHeader.Slot(source: name), to: passphrase) }
        let (key, handle): (Secret, String) = try await StoreError.translatingAsync {
            try await provider.makeKey(in: context)
        }
        let slot: KeyHeader.Slot = KeyHeader.Slot(
            kind: hardware == nil ? .plain : .hardware, source: handle.isEmpty ? name : "\(name):\(handle)")
        guard let hardware else { return (slot, try provider.checked(key)) }
        if let passphrase { return try await changing(slot, to: passphrase) }
        return (slot, try await hardware.keyWithoutPIN(of: slot))
    }

    /// The slot as it is with another passphrase or PIN, and the key to fill it with.
    func changing(_ slot: KeyHeader.Slot, to passphrase: Secret?) async throws -> (slot: KeyHeader.Slot, key: Secret) {
        var changed: KeyHeader.Slot = slot
        changed.stretch = PassphraseStretch()
        let stretched: Secret = try await key(from: passphrase, changed.stretch)
        guard let (key, detail) = try await hardware?.makeKey(stretchedPIN: stretched) else {
            return (changed, stretched)
        }
        changed.detail = detail
        return (changed, key)
    }

    func key(of slot: KeyHeader.Slot, passphrase: Secret?) async throws -> Secret {
        guard let provider else { return try await key(from: passphrase, slot.stretch) }
        if let hardware {
            guard slot.stretch != nil else { return try await hardware.keyWithoutPIN(of: slot) }
            return try await hardware.key(of: slot, stretchedPIN: try await key(from: passphrase, slot.stretch))
        }
        // A file can hold any key, so a key file can become a systemd credential.
        guard slot.sourceName == name || provider is FileKeyProvider else {
            throw StoreError(.keyUnavailable, "The key source \(Text.quoted(name)) did not make the store's key.")
        }
        return try provider.checked(
            await StoreError.translatingAsync { try await provider.key(for: slot.handle, in: context) })
    }

    func previousKey() async throws -> Secret? {
        guard let previous else { return nil }
        return try await performFileWork(on: previous.path, within: context.timeout) { _ in try previous.read() }
    }

    func removeKey(of slot: KeyHeader.Slot) async throws {
        guard slot.sourceName == name else { return }
        try await StoreError.translatingAsync { try await provider?.removeKey(for: slot.handle, in: context) }
    }

    private func key(from passphrase: Secret?, _ stretch: PassphraseStretch?) async throws -> Secret {
        guard let passphrase, let stretch else {
            throw StoreError(
                .locked,
                "This takes the store's \(hardware == nil ? "passphrase" : "PIN"). Give it, for instance with --passphrase-file."
            )
        }
        return try await performFileWork(on: "the passphrase to be checked", within: max(context.timeout, .seconds(60)))
        {
            _ in try stretch.key(from: passphrase)
        }
    }

    private static func provider(named name: String, among plugins: [StorePlugin]) throws -> any KeyProvider {
        let offered: [StorePlugin] = plugins.filter { $0.keyProvider != nil }
        guard let provider = offered.first(where: { $0.name == name })?.keyProvider as? any KeyProvider else {
            let hint: String =
                ["tpm", "portal"].contains(name)
                ? "The program must pass the plugin .\(name)."
                : Text.suggestion(for: name, among: builtIn + offered.map(\.name))
            // The name is not repeated, because it may be a passphrase.
            throw StoreError(.configuration, "The setting \"key\" names no key source. \(hint)")
        }
        guard !name.utf8.contains(UInt8(ascii: ":")) else {
            throw StoreError(.configuration, "The name of the key source \(Text.quoted(name)) has a colon. Rename it.")
        }
        return provider
    }
}
#endif
