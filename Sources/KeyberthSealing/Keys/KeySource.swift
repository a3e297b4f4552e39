#if Sodium
import Keyberth
import KeyberthSystem

/// Where the key that opens a store's slot comes from.
struct KeySource: Sendable {
    enum Kind: Sendable {
        /// `isOwn` is true for a file that Keyberth makes and erases, and false for one that the user provides.
        case file(KeyFile, isOwn: Bool)
        case passphrase
        case keyring(any SecretStore)
    }

    static let names: [String] = ["file", "passphrase", "secret-service", "systemd-credential"]

    let name: String
    let kind: Kind
    private let timeout: Duration

    init(_ context: BackendContext, isShared: Bool) async throws {
        let settings: BackendSettings = context.settings
        name = settings.key?.lowercased() ?? "file"
        timeout = context.timeout
        switch name {
        case "file":
            guard settings.keyFile != nil || !isShared else {
                throw StoreError(
                    .configuration,
                    "Replicas must share one key. Set keyFile to a file of 64 hexadecimal digits "
                        + "(`openssl rand -hex 32` makes one), or name another key source.")
            }
            let path: String = settings.keyFile ?? "\(context.keyFolder)/vault.key"
            kind = .file(KeyFile(path: path, subject: "key file"), isOwn: settings.keyFile == nil)
        case "systemd-credential":
            let credential: String = settings.credential ?? "keyberth.key"
            guard let folder = context.environment["CREDENTIALS_DIRECTORY"], !folder.isEmpty else {
                throw StoreError(
                    .keyUnavailable,
                    "CREDENTIALS_DIRECTORY is not set. "
                        + "Run this as a systemd service with LoadCredential=\(Text.printable(credential)):PATH.")
            }
            guard !credential.contains("/") else {
                throw StoreError(
                    .configuration, "The credential \(Text.quoted(credential)) must be a name, not a path.")
            }
            kind = .file(KeyFile(path: "\(folder)/\(credential)", subject: "systemd credential"), isOwn: false)
        case "passphrase": kind = .passphrase
        case "secret-service": kind = .keyring(try await context.openKeyHolder(named: name))
        default:
            let hint: String = Text.suggestion(for: name, among: Self.names)
            throw StoreError(.configuration, "There is no key source \(Text.quoted(name)). \(hint)")
        }
    }

    var isPassphrase: Bool { if case .passphrase = kind { true } else { false } }
    var isFile: Bool { if case .file = kind { true } else { false } }
    var holder: (any SecretStore)? { if case .keyring(let store) = kind { store } else { nil } }

    /// How locking is enforced.
    var enforcement: Enforcement { isPassphrase ? .cryptographic : isFile ? .advisory : .provider }

    /// What a new slot says of its source. A key in the keyring gets a random name, so that no two stores share one.
    func newLabel() -> String { holder == nil ? name : "\(name):\(Hex.encode(Sodium.randomBytes(8)))" }

    /// The key of the slot with this label. `stretch` is given for a passphrase. Only a new slot may have its key made.
    func key(labelled label: String, passphrase: Secret?, stretch: PassphraseStretch?, mayMake: Bool) async throws
        -> Secret
    {
        switch kind {
        case .file(let file, let isOwn):
            return try await performFileWork(on: file.path, within: timeout) { _ in
                if mayMake, !isOwn, try FileStatus.of(file.path, followingLinks: true) == nil {
                    throw StoreError(
                        .keyUnavailable,
                        "The \(file.subject) \(file.path) is missing. Make one with `openssl rand -hex 32`.")
                }
                return isOwn && mayMake ? try file.readOrMake() : try file.read()
            }
        case .passphrase:
            guard let passphrase, let stretch else {
                throw StoreError(
                    .locked, "This takes the store's passphrase. Give it, for instance with --passphrase-file.")
            }
            return try await performFileWork(on: "the passphrase to be checked", within: max(timeout, .seconds(60))) {
                _ in
                try stretch.key(from: passphrase)
            }
        case .keyring(let store):
            let held: HeldKey = HeldKey(labelled: label, in: store)
            return mayMake ? try await held.make() : try await held.read()
        }
    }

    /// Removes a slot's key from the keyring, if that holds it. Key files go with the app's key folder.
    func erase(keyOf slot: KeyHeader.Slot) async throws {
        if let holder { try await HeldKey(labelled: slot.source, in: holder).erase() }
    }

    /// Throws if the keyring may hold a key that cannot be removed now.
    func checkErasable() async throws {
        if try await (holder as? any KeyHoldingStore)?.isLostForGood() == true { return }
        _ = try await holder?.list(service: nil, account: nil)
    }

    /// Removes what the keyring backend keeps beside the keys, unless another store of the app still has one there.
    func eraseHolderIfUnused() async throws {
        guard let holder = holder as? any KeyHoldingStore else { return }
        if try await !holder.isLostForGood(), try await !holder.list(service: nil, account: nil).isEmpty { return }
        try await holder.erase()
    }
}
#endif
