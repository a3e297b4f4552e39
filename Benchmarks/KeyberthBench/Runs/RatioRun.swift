#if Vault && SecretService && Postgres
import Keyberth
import KeyberthSealing

/// Measures Keyberth against what a competent user would write without it, turn and turn about.
struct RatioRun {
    let subject: Subject
    let report: Report

    func run() async throws {
        let measures: [Subject: (Rig) async throws -> Void] = [
            .passphraseVault: measureVault, .keyring: measureKeyring, .postgres: measurePostgres,
            .preferences: measurePreferences,
        ]
        guard let measure = measures[subject] else { return }
        let rig: Rig = try await Rig(subject)
        defer { withExtendedLifetime(rig) {} }
        try await measure(rig)
    }

    /// Takes `block` samples of each side in turn, so that both meet the same machine. The first turn only warms up.
    private func compare(
        _ name: String, with baselineName: String, target: Double, items: Int, block: Int,
        ours: (Int) async throws -> Int, baseline: (Int) async throws -> Int
    ) async throws {
        Progress.show("\(name), against \(baselineName)")
        let turns: [([Int], [Int])] = try await sample(400, within: report.isQuick ? .milliseconds(700) : .seconds(4)) {
            turn in
            var times: ([Int], [Int]) = ([], [])
            for index in turn * block..<(turn + 1) * block { times.0.append(try await ours(index)) }
            for index in turn * block..<(turn + 1) * block { times.1.append(try await baseline(index)) }
            return times
        }
        report.ratios.append(
            Ratio(
                name: name, baselineName: baselineName, target: target, items: items,
                ours: Latencies(turns.dropFirst().flatMap(\.0)), baseline: Latencies(turns.dropFirst().flatMap(\.1))))
    }

    /// Stores 10,000 sessions, or in a quick run as many as `quickLimit` allows.
    private func fill(_ shelf: Shelf, quickLimit: Duration) async throws -> Int {
        Progress.show("\(subject): storing items for the baselines")
        return try await shelf.fill(
            0..<10_000, within: report.isQuick ? quickLimit : .seconds(3600), progress: "\(subject)")
    }

    private func measureVault(in rig: Rig) async throws {
        let shelf: Shelf = .sessions(rig.stores.sessions)
        let items: Int = try await fill(shelf, quickLimit: .seconds(12))
        let sqlite: SQLiteBaseline = try SQLiteBaseline(.sealedRows, in: rig.home.path, items: items)
        let first: Payload = Payload(item: 0)
        try await compare(
            "vault.read.repeat", with: "SQLite SELECT + decrypt", target: 0.6, items: items, block: 100,
            ours: { _ in try await shelf.read(first).accepted() }, baseline: { _ in try sqlite.read(first) })
        do {
            let cipher: SQLiteBaseline = try SQLiteBaseline(.sqlcipher, in: rig.home.path, items: items)
            try await compare(
                "vault.read.sqlcipher", with: "SQLCipher, random reads", target: 0.7, items: items, block: 200,
                ours: { _ in try await shelf.read(Payload(item: .random(in: 0..<items))).accepted() },
                baseline: { _ in try cipher.read(Payload(item: .random(in: 0..<items))) })
        } catch let error as StoreError where error.code == .unsupported {
            report.skipped.append(("sqlcipher", error.message))
        }
        try await compare(
            "vault.write", with: "SQLite upsert, WAL, FULL", target: 1.5, items: items, block: 20,
            ours: { try await shelf.write(Payload(item: $0 % 100, edition: $0 + 1)).accepted() },
            baseline: { try sqlite.write(Payload(item: $0 % 100, edition: $0 + 1)) })
        let stretch: PassphraseStretch = PassphraseStretch()
        try await compare(
            "vault.unlock", with: "Argon2id alone", target: 1.1, items: items, block: 1,
            ours: { _ in
                try await rig.stores.lockAll()
                return try await Stopwatch.time { try await rig.unlock() }
            }, baseline: { _ in try await Stopwatch.time { _ = try stretch.key(from: Rig.passphrase) } })
    }

    private func measureKeyring(in rig: Rig) async throws {
        Progress.show("\(subject): storing items for the baselines")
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
        do {
            let (command, tool): (CommandBaseline, CommandBaseline) = (try .keyberth(), try .secretTool())
            let vault: Rig = try await Rig(.fileVault)
            defer { withExtendedLifetime(vault) {} }
            try await Shelf.sessions(vault.stores.sessions).fill(0..<100)
            try await compare(
                "cli.token", with: "secret-tool lookup", target: 0.6, items: 100, block: 1,
                ours: { _ in try command.read(first, environment: vault.environment) },
                baseline: { _ in try tool.read(first, environment: other.environment) })
        } catch let error as StoreError where error.code == .unsupported {
            report.skipped.append(("cli", error.message))
        }
    }

    private func measurePostgres(in rig: Rig) async throws {
        let shelf: Shelf = .sessions(rig.stores.sessions)
        let items: Int = try await fill(shelf, quickLimit: .seconds(2))
        let libpq: PostgresBaseline = try PostgresBaseline(url: rig.postgres?.url ?? "", items: items)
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
