#if Vault && SecretService && Postgres
/// A backend with one key source.
struct Subject: Hashable, Sendable, CustomStringConvertible {
    let backend: String
    /// Nil for a backend that has no key of Keyberth's.
    let key: String?

    static let passphraseVault: Subject = Subject(backend: "vault", key: "passphrase")
    static let fileVault: Subject = Subject(backend: "vault", key: "file")
    static let tpmVault: Subject = Subject(backend: "vault", key: "tpm")
    static let keyring: Subject = Subject(backend: "secret-service", key: nil)
    static let postgres: Subject = Subject(backend: "postgres", key: "file")
    static let preferences: Subject = Subject(backend: "preferences", key: nil)

    static let all: [Subject] = [.passphraseVault, .fileVault, .keyring, .postgres, .preferences]
    static let keySources: [String] = ["file", "passphrase", "secret-service", "systemd-credential", "tpm"]

    var holdsSecrets: Bool { self != .preferences }
    var description: String { key.map { "\(backend) (\($0))" } ?? backend }
}

/// The four lock states, in the order they are measured.
enum Phase: String, CaseIterable, Sendable {
    case beforeFirstUnlock, unlocked, locked, unlockedAgain

    var title: String {
        ["before first unlock", "unlocked", "locked", "unlocked again"][Self.allCases.firstIndex(of: self) ?? 0]
    }
}
#endif
