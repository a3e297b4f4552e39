#if Vault && SecretService && Postgres
import Glibc
import Keyberth
import KeyberthSystem

/// The command line.
struct BenchOptions {
    static let help: String = """
        Usage: keyberth-bench [--quick] [--backend NAME]... [--config FILE] [--only NAME[,NAME]] [--accounts N]
                              [--scale-to N] [--database URL] [--json FILE] [--html FILE]

        Compares Keyberth's backends with each other and with baselines. It runs in temporary folders, with a D-Bus
        daemon, gnome-keyring, PostgreSQL and Redis of its own. It touches none of yours, except the database that
        --database names. Set TMPDIR to choose the disk.

          --quick         Small stores, fewer samples, and no runs for scale or contention. It takes about a minute.
          --backend NAME  Only this backend: vault, secret-service, postgres or preferences. It may be repeated.
          --config FILE   Only the backends and key source that this configuration names.
          --only NAMES    Only the rows whose names start with one of these, such as vault.manager,postgres.scale.
          --accounts N    So many accounts in the vault and PostgreSQL, for the rows that have a baseline.
          --scale-to N    End the scale table at so many accounts, such as 1000000. The default is 100000.
          --database URL  Measure this PostgreSQL, in schemas that are made and dropped. Alone, it measures only that.
          --json FILE     Also write the results as JSON.
          --html FILE     Also write one self-contained page with charts.
        """

    private static let names: [String] = [
        "--quick", "--backend", "--config", "--only", "--accounts", "--scale-to", "--database", "--json", "--html",
    ]

    private(set) var plan: Plan = Plan()
    private(set) var subjects: [Subject] = []
    private(set) var jsonPath: String?
    private(set) var htmlPath: String?

    /// Returns nil if help was asked for.
    init?(_ arguments: [String]) throws {
        var rest: ArraySlice<String> = arguments[...]
        while let argument = rest.popFirst() {
            let parts: [String] = argument.split(separator: "=", maxSplits: 1).map(String.init)
            let name: String = parts.first ?? ""

            func value() throws -> String {
                guard let value = parts.count == 2 ? parts[1] : rest.popFirst() else {
                    throw StoreError(.invalidInput, "\(name) needs a value.")
                }
                return value
            }

            switch name {
            case "--help", "-h": return nil
            case "--quick": plan.isQuick = true
            case "--only": plan.prefixes += try Self.prefixes(try value())
            case "--accounts": plan.accounts = try Self.count(try value(), of: name, from: 1)
            case "--scale-to": plan.scaleLimit = try Self.count(try value(), of: name, from: 100)
            case "--database": plan.databaseURL = try value()
            case "--backend": try add(try value(), key: nil)
            case "--json": jsonPath = try Self.writable(try value())
            case "--html": htmlPath = try Self.writable(try value())
            case "--config":
                let configuration: StoreConfiguration = try StoreConfiguration.load(
                    file: try value(), unlessNamed: Rig.app)
                try add(configuration.sessions.backend, key: configuration.sessions.key ?? "file")
                try add(
                    configuration.snapshots.backend,
                    key: configuration.snapshots.key ?? configuration.sessions.key ?? "file")
            default:
                // A stray argument may be a URL with a password.
                let shown: String = Self.isPlain(name) ? "option \(Text.quoted(name))" : "such option"
                throw StoreError(
                    .invalidInput, "There is no \(shown). \(Text.suggestion(for: name, among: Self.names))")
            }
        }
        if subjects.isEmpty { subjects = plan.databaseURL == nil ? Subject.all : [.postgres] }
        guard plan.databaseURL == nil || subjects.contains(where: { $0.backend == "postgres" }) else {
            throw StoreError(.invalidInput, "--database is for the backend postgres. Add --backend postgres.")
        }
        try plan.check(against: subjects)
    }

    private static func isPlain(_ word: String) -> Bool {
        word.allSatisfy { $0.isLetter || $0.isNumber || "-_.".contains($0) }
    }

    private static func prefixes(_ list: String) throws -> [String] {
        let prefixes: [String] = list.split { $0 == "," || $0 == " " }.map(String.init)
        guard !prefixes.isEmpty, prefixes.allSatisfy(isPlain) else {
            throw StoreError(.invalidInput, "--only needs the starts of row names, with commas between them.")
        }
        return prefixes
    }

    private static func count(_ text: String, of name: String, from least: Int) throws -> Int {
        let most: Int = 100_000_000
        guard let count = Int(text.filter { $0 != "," && $0 != "_" }), (least...most).contains(count) else {
            throw StoreError(.invalidInput, "\(name) needs a whole number from \(least) to \(grouped(most)).")
        }
        return count
    }

    private mutating func add(_ backend: String, key: String?) throws {
        var matches: [Subject] = Subject.all.filter { $0.backend == backend.lowercased() }
        guard let first = matches.first else {
            let hint: String = Text.suggestion(for: backend, among: Set(Subject.all.map(\.backend)).sorted())
            throw StoreError(.configuration, "There is no backend \(Text.quoted(backend)). \(hint)")
        }
        if let key = key?.lowercased(), first.key != nil {
            guard Subject.keySources.contains(key) else {
                let hint: String = Text.suggestion(for: key, among: Subject.keySources)
                throw StoreError(.configuration, "There is no key source \(Text.quoted(key)). \(hint)")
            }
            matches = [Subject(backend: first.backend, key: key)]
        }
        subjects += matches.filter { !subjects.contains($0) }
    }

    /// Fails now rather than after the run.
    private static func writable(_ path: String) throws -> String {
        guard try FileStatus.of(path, followingLinks: true)?.isFolder != true,
            access(path, W_OK) == 0 || access(Folder.parent(of: path), W_OK) == 0
        else {
            throw StoreError(
                .invalidInput, "Cannot write \(path). Name a file in a folder that exists and is writable.")
        }
        return path
    }
}

extension StoreConfiguration {
    /// The benchmark uses an app of its own, so the file need not name one.
    fileprivate static func load(file: String, unlessNamed app: String) throws -> StoreConfiguration {
        try (try? load(file: file, app: app)) ?? load(file: file)
    }
}
#endif
