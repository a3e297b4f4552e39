/// What the data of release 1.0.0 cannot say about the backends that came with it.
struct BuiltInBackend: Sendable {
    let name: String
    /// A file in the group's data folder that shows that it has been used there.
    let trace: String
    /// Whether `url` picks its store. The others have one store for each group.
    let hasURL: Bool

    static let vault: BuiltInBackend = BuiltInBackend(name: "vault", trace: "vault.sqlite", hasURL: false)
    static let keyring: BuiltInBackend = BuiltInBackend(
        name: "secret-service", trace: "keyring/spool-key.json", hasURL: false)
    static let postgres: BuiltInBackend = BuiltInBackend(name: "postgres", trace: "postgres.lock-state", hasURL: true)
    static let all: [BuiltInBackend] = [vault, keyring, postgres]
}

extension BuiltInBackend {
    init?(named name: String) {
        guard let match = Self.all.first(where: { $0.name == name }) else { return nil }
        self = match
    }
}
