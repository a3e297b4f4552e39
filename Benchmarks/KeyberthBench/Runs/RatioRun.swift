#if Vault && SecretService && Postgres
import Keyberth
import KeyberthSealing

/// Measures the stores' own calls, and the command, against their baselines.
struct RatioRun {
    let subject: Subject
    let report: Report

    private var plan: Plan { report.plan }

    func run() async throws {
        let measure: (Rig) async throws -> Void
        switch subject {
        case .passphraseVault where plan.wants("vault.read.repeat", "vault.write", "vault.unlock", of: subject):
            measure = measureVault
        case .keyring
        where plan.wants("secret-service.read", "secret-service.write", "secret-service.manager", "cli", of: subject):
            measure = measureKeyring
        case .postgres where plan.wants("postgres.read", of: subject): measure = measurePostgres
        case .preferences where plan.wants("preferences.read", "preferences.write", of: subject):
            measure = measurePreferences
        default: return
        }
        let rig: Rig = try await Rig(subject, databaseURL: plan.databaseURL)
        defer { withExtendedLifetime(rig) {} }
        Progress.show("\(subject): storing items for the baselines")
        try await measure(rig)
    }

    private func compare(
        _ name: String, with baselineName: String, target: Double, items: Int, block: Int,
        ours: (Int) async throws -> Int, baseline: (Int) async throws -> Int
    ) async throws {
        guard plan.wants(name, of: subject) else { return }
        let row: Comparison = Comparison(
            name: name, baselineName: baselineName, target: target, items: items, block: block)
        report.ratios.append(try await row.measure(isQuick: plan.isQuick, ours: ours, baseline: baseline))
    }

    private func fill(_ shelf: Shelf) async throws -> Int {
        let (count, limit): (Int, Duration?) = plan.size(usually: 10_000)
        return try await shelf.fill(0..<count, width: Shelf.fillWidth, within: limit, progress: "\(subject)")
    }

    private func measureVault(in rig: Rig) async throws {
        let shelf: Shelf = .sessions(rig.stores.sessions)
        let items: Int = try await fill(shelf)
        let sqlite: SQLiteBaseline = try SQLiteBaseline(.sealedRows, in: rig.home.path, items: items)
        let first: Payload = Payload(item: 0)
        try await compare(
            "vault.read.repeat", with: "SQLite SELECT + decrypt", target: 0.6, items: items, block: 100,
            ours: { _ in try await shelf.read(first).accepted() }, baseline: { _ in try sqlite.read(first) })
        try await compare(
            "vault.write", with: "SQLite upsert, WAL, FULL", target: 1.5, items: items, block: 20,
            ours: { try await shelf.write(Payload(item: $0 % min(100, items), edition: $0 + 1)).accepted() },
            baseline: { try sqlite.write(Payload(item: $0 % min(100, items), edition: $0 + 1)) })
        let stretch: PassphraseStretch = PassphraseStretch()
        try await compare(
            "vault.unlock", with: "Argon2id alone", target: 1.1, items: items, block: 1,
            ours: { _ in
                try await rig.stores.lockAll()
                return try await Stopwatch.time { try await rig.unlock() }
            }, baseline: { _ in try await Stopwatch.time { _ = try stretch.key(from: Rig.passphrase) } })
    }

    private func measureKeyring(in rig: Rig) async throws {
        let shelf: Shelf = .sessions(rig.stores.sessions)
        try await shelf.fill(0..<100)
        // The baseline has a keyring of its own, so that each side's file holds 100 items.
        let other: Rig = try await Rig(subject)
        defer { withExtendedLifetime(other) {} }
        let libsecret: KeyringBaseline = try KeyringBaseline(environment: other.environment, items: 100)
        let first: Payload = Payload(item: 0)
        try await compare(
            "secret-service.read", with: "secret_password_lookup_sync", target: 0.6, items: 100, block: 20,
            ours: { _ in try await shelf.read(first).accepted() }, baseline: { _ in try libsecret.read(first) })
        try await compare(
            "secret-service.write", with: "secret_password_store_sync", target: 0.85, items: 100, block: 5,
            ours: { try await shelf.write(Payload(item: 1, edition: $0)).accepted() },
            baseline: { try libsecret.write(Payload(item: 1, edition: $0)) })
        try await Accounts.with(rig.stores) { try await measureSignInAndOut(of: $0, against: libsecret) }
        if plan.wants("cli.token", of: subject) { try await measureCommand(againstKeyringOf: other) }
    }

    /// Each sign-in is undone and each sign-out prepared, on both sides, so that the keyrings keep their size.
    private func measureSignInAndOut(of accounts: Accounts, against libsecret: KeyringBaseline) async throws {
        func ours() async throws -> (signIn: Int, signOut: Int) {
            let item: Int = accounts.unused().lowerBound
            return (try await accounts.signIn(item), try await accounts.signOut(item))
        }
        func theirs() throws -> (store: Int, clear: Int) {
            let item: Int = accounts.unused().lowerBound
            return (try libsecret.write(Payload(item: item)), try libsecret.clear(item))
        }

        try await compare(
            "secret-service.manager.signIn", with: "secret_password_store_sync", target: 2.0, items: 100, block: 2,
            ours: { _ in try await ours().signIn }, baseline: { _ in try theirs().store })
        try await compare(
            "secret-service.manager.signOut", with: "secret_password_clear_sync", target: 2.0, items: 100, block: 2,
            ours: { _ in try await ours().signOut }, baseline: { _ in try theirs().clear })
    }

    private func measureCommand(againstKeyringOf other: Rig) async throws {
        do {
            let (command, tool): (CommandBaseline, CommandBaseline) = (try .keyberth(), try .secretTool())
            let vault: Rig = try await Rig(.fileVault)
            defer { withExtendedLifetime(vault) {} }
            try await Shelf.sessions(vault.stores.sessions).fill(0..<100)
            let first: Payload = Payload(item: 0)
            try await compare(
                "cli.token", with: "secret-tool lookup", target: 0.6, items: 100, block: 1,
                ours: { _ in try command.read(first, environment: vault.environment) },
                baseline: { _ in try tool.read(first, environment: other.environment) })
        } catch let error as StoreError where error.code == .unsupported {
            report.skip("cli", because: error.message)
        }
    }

    private func measurePostgres(in rig: Rig) async throws {
        guard let database = rig.database else { return }
        let shelf: Shelf = .sessions(rig.stores.sessions)
        let items: Int = try await fill(shelf)
        let libpq: PostgresBaseline = try PostgresBaseline(in: database, items: items)
        try await compare(
            "postgres.read", with: "libpq SELECT + decrypt", target: 2.0, items: items, block: 100,
            ours: { _ in try await shelf.read(Payload(item: .random(in: 0..<items))).accepted() },
            baseline: { _ in try libpq.read(Payload(item: .random(in: 0..<items))) })
    }

    private func measurePreferences(in rig: Rig) async throws {
        let shelf: Shelf = .snapshots(rig.stores.snapshots)
        try await shelf.fill(0..<100)
        let defaults: DefaultsBaseline = try DefaultsBaseline(items: 100)
        let first: Payload = Payload(item: 0)
        try await compare(
            "preferences.read", with: "UserDefaults data(forKey:)", target: 0.1, items: 100, block: 100,
            ours: { _ in try await shelf.read(first).accepted() }, baseline: { _ in try defaults.read(first) })
        try await compare(
            "preferences.write", with: "UserDefaults set + synchronize", target: 0.5, items: 100, block: 10,
            ours: { try await shelf.write(Payload(item: $0 % 100, edition: $0 + 1)).accepted() },
            baseline: { try defaults.write(Payload(item: $0 % 100, edition: $0 + 1)) })
    }
}
#endif
