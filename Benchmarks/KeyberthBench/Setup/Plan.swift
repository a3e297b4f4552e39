#if Vault && SecretService && Postgres
import Keyberth

/// Which rows a run measures, at what size, and on which PostgreSQL.
struct Plan {
    private static let managerRows: [String] = [
        "manager.accessToken", "manager.signIn", "manager.refresh", "manager.signOut", "manager.concurrentSignIns",
        "manager.snapshotSignOut", "redis.get", "redis.set", "redis.browser", "browser.read",
    ]

    var isQuick: Bool = false
    /// A row is measured if its name starts with one of these. With none, every row is.
    var prefixes: [String] = []
    /// The accounts in the vault and PostgreSQL for the rows with a baseline, in place of each row's own number.
    var accounts: Int?
    /// The last step of the scale table.
    var scaleLimit: Int?
    /// The user's own PostgreSQL.
    var databaseURL: String?

    /// The names of the subject's rows that this run measures. Each table without a baseline counts as one row.
    func rows(of subject: Subject) -> [String] {
        available(for: subject).filter { name in prefixes.isEmpty || prefixes.contains { name.hasPrefix($0) } }
    }

    /// Whether any row of the subject whose name starts with one of `starts` is measured.
    func wants(_ starts: String..., of subject: Subject) -> Bool {
        rows(of: subject).contains { name in starts.contains { name.hasPrefix($0) } }
    }

    func wants(_ scenario: Measurement.Scenario, of subject: Subject) -> Bool {
        wants("\(subject.backend).\(scenario)", of: subject)
    }

    /// How many accounts to store for a row that usually has `usual`, and how long that may take.
    func size(usually usual: Int) -> (count: Int, limit: Duration?) {
        accounts.map { ($0, nil) } ?? (isQuick ? (1000, .seconds(2)) : (usual, nil))
    }

    /// Throws if a prefix would select nothing.
    func check(against subjects: [Subject]) throws {
        let names: [String] = Set(subjects.flatMap(available)).sorted()
        for prefix in prefixes where !names.contains(where: { $0.hasPrefix(prefix) }) {
            throw StoreError(
                .invalidInput,
                "No row of this run starts with \(Text.quoted(prefix)). \(Text.suggestion(for: prefix, among: names))")
        }
    }

    private func available(for subject: Subject) -> [String] {
        var names: [String] = ["lockStates"] + (subject.holdsSecrets ? ["lockFlips"] : [])
        // A passphrase changes where the keys are, not how the vault scales.
        if subject.key != "passphrase" {
            names += (isQuick ? [] : ["valueSize", "contention"]) + (isQuick && scaleLimit == nil ? [] : ["scale"])
        }
        switch subject {
        case .passphraseVault:
            names += ["read.repeat", "read.sqlcipher", "write", "unlock", "tpm.unlock", "tpm.read"] + Self.managerRows
        case .postgres: names += ["read"] + Self.managerRows + (isQuick && prefixes.isEmpty ? [] : ["migration"])
        case .keyring: names += ["read", "write", "manager.signIn", "manager.signOut"]
        case .preferences: names += ["read", "write"]
        default: break
        }
        return names.map { "\(subject.backend).\($0)" } + (subject == .keyring ? ["cli.token"] : [])
    }
}
#endif
