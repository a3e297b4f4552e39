import Keyberth
import KeyberthBackup
import KeyberthOAuth
import KeyberthTestSupport

/// Checks the promises after a pair: as it was left, after what failed was run again, and after an import.
struct Verdict {
    private let pair: Pair
    private let outcome: Pair.Outcome
    private let app: PairedApp
    private var acknowledged: Set<Feature>
    private let failed: [Feature]

    init(on pair: Pair, _ outcome: Pair.Outcome, of app: PairedApp) {
        (self.pair, self.outcome, self.app) = (pair, outcome, app)
        let answers = [(pair.first, outcome.first), (pair.second, outcome.second)]
        acknowledged = Set(answers.filter { $0.1 == nil }.map(\.0))
        failed = answers.filter { $0.1 != nil }.map(\.0)
    }

    mutating func check() async throws {
        if pair.fate == .paused { try checkRefusal(outcome.first, of: pair.first, beside: pair.second) }
        try checkRefusal(outcome.second, of: pair.second, beside: pair.first)
        if let stores = try await app.openCurrent() {
            let holdings = try await stores.holdings()
            if pair.second == .erase, outcome.second != nil {
                try require(holdings.count == 4, "An erasure that was refused has taken records.")
            } else {
                try check(holdings, "Afterwards", mayBeLocked: pair.has(.lock))
            }
        }
        try await runAgainWhatFailed()
        if pair.second == .erase, outcome.wasSwitched, !acknowledged.contains(.migrate) {
            let moved = try await Stores.open(app.new, plugins: Backend.plugins)
            try require(try await moved.holdings().count == 4, "The database that was not erased has lost records.")
            await moved.close()
            return
        }
        guard let stores = try await app.openCurrent() else { throw Violation(description: "Neither backend works.") }
        try check(try await stores.holdings(), "In the end", mayBeLocked: false)
        if acknowledged.contains(.migrate), !pair.has(.erase) {
            try require(stores.configuration.sessions == app.new.sessions, "The old backend is still in use.")
        }
        if acknowledged.contains(.export) { try await checkImport(into: stores) }
        if !pair.has(.erase) { try await checkServer(through: stores) }
        await stores.close()
    }

    private func checkRefusal(_ error: (any Error)?, of feature: Feature, beside other: Feature) throws {
        guard let error else { return }
        let refusal = error as? StoreError
        try require(
            refusal.map { feature.refusals(beside: other).contains($0.code) && $0.message.hasSuffix(".") } == true,
            "\(feature) threw \(refusal.map { "\($0.code)" } ?? ""): \(error)")
    }

    private func check(_ found: [String: String], _ when: String, mayBeLocked: Bool) throws {
        var allowed: [String: Set<String?>] = [
            "ada": ["access-ada-0"], "bob": ["access-bob-0"], "cy": [nil], "pin": ["pin"], "strict": ["strict"],
            "late": outcome.hasLateItem ? ["late"] : ["late", nil],
        ]
        if !app.server.refreshes.isEmpty { allowed["ada"] = ["access-ada-1"] }
        if pair.has(.signOut) { allowed["ada"]?.insert(nil) }
        if acknowledged.contains(.signOut) { allowed["ada"] = [nil] }
        if mayBeLocked {
            // A recovery unlocks, and a lock under the old configuration is for the store that the data has left.
            let mayBeOpen = pair.has(.recover) && outcome.second == nil || outcome.wasSwitched
            let isLast = pair.second == .lock && pair.fate != .paused && !outcome.wasSwitched
            allowed["strict"] = mayBeOpen && !isLast ? ["strict", "<locked>"] : ["<locked>"]
        }
        if pair.has(.erase) { allowed = allowed.mapValues { _ in [nil] } }
        for (name, values) in allowed {
            try require(values.contains(found[name]), "\(when), \(name) is \(found[name] ?? "missing").")
        }
    }

    /// A migration comes first, because nothing else works at its switch.
    private mutating func runAgainWhatFailed() async throws {
        let party = Party()
        for configuration in pair.has(.lock) ? [app.old, app.new] : [] {
            let store = try await Stores(unchecked: configuration, plugins: Backend.plugins).storage.store
            try await (store as? any LockableStore)?.unlock(UnlockRequest())
        }
        for feature in failed.filter({ $0 == .migrate }) + failed.filter({ $0 != .migrate }) {
            let current = feature == .migrate ? nil : try await app.openCurrent(plugins: party.plugins)
            let stores =
                if let current { current } else { try await Stores(unchecked: app.old, plugins: party.plugins) }
            do {
                try await feature.run(in: party, on: stores, of: app)
                acknowledged.insert(feature)
            } catch let error as StoreError {
                try require(hasNothingLeftToDo(feature, error.code), "Run again, \(feature) threw: \(error)")
            }
            await stores.close()
        }
    }

    private func hasNothingLeftToDo(_ feature: Feature, _ code: StoreError.Code) -> Bool {
        switch (feature, code) {
        case (.refresh, .signedOut): pair.has(.signOut) || pair.has(.erase)
        // A code does not follow a migration.
        case (.recover, .wrongKey): pair.has(.migrate)
        case (.recover, .notInitialized): pair.has(.erase)
        // The old store has forgotten that it moved, and its erasure does not reach a database that it moved to.
        case (.migrate, .conflict): pair.second == .erase && outcome.wasSwitched
        default: false
        }
    }

    private func checkImport(into stores: Stores) async throws {
        let before = try await stores.holdings()
        let report = try await stores.importBackup(from: app.exportPath, passphrase: PairedApp.passphrase)
        let after = try await stores.holdings()
        if pair.has(.erase) {
            try require(
                after.isEmpty || Set(after.keys) == ["ada", "bob", "pin", "strict"], "The export has \(after).")
        } else {
            try require(after == before, "An import made \(after) of \(before).")
            let (held, least) = (report.unchanged + report.skipped.count, pair.has(.signOut) ? 3 : 4)
            try require(held >= least, "The export holds only \(held) records.")
        }
    }

    /// No token was spent twice, and a sign-out has reached the server.
    private func checkServer(through stores: Stores) async throws {
        let oauth = try TokenAuthority(oauth: app.server.settings)
        let manager = PairedApp.manager(of: stores, TokenAuthority(refresh: oauth.refresh, revoke: oauth.revoke))
        let pending = try await manager.finishPendingWork()
        try require(pending.isEmpty, "Work is left: \(pending)")
        try require(app.server.refreshes.count <= 1, "The server saw \(app.server.refreshes).")
        try require(
            app.server.deadGrants == (pair.has(.signOut) ? ["ada"] : []), "The server ended \(app.server.deadGrants).")
        if pair.has(.refresh), !pair.has(.signOut) {
            try require(app.server.refreshes.count == 1, "The token was never refreshed.")
        }
    }
}
