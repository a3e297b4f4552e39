import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct KilledMigrationTests {
    /// What the user has been told: each account's session, or nil once it signed out.
    private typealias Truth = [AccountID: AuthSession?]

    @Test(arguments: [false, true]) func aKillAtAnyStepIsFinishedByAnotherRun(withNewConfiguration: Bool) async throws {
        let home = try await Household()
        var (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        let stores = try await home.open(source)
        let truth: Truth = [try ada: session("ada"), try bob: nil]
        try await stores.sessions.save(session("ada"), for: ada)
        try await stores.sessions.save(session("bob"), for: bob)
        try await stores.sessions.remove(bob)
        try await stores.secrets.save(Secret("v"), for: item("pin"))
        var moment = 1
        while try await home.migrate(source, to: target, dyingAt: moment) {
            try await expectNoLie(home, [source, target], truth)
            try await home.migrate(withNewConfiguration ? target : source, to: target)
            try await expectMoved(home, from: source, to: target, truth)
            #expect(try await home.open(target).text("pin") == "v")
            swap(&source, &target)
            moment += 1
        }
        #expect(moment > 30)
    }

    @Test(arguments: [1, 2]) func sessionsSurviveARoundOfAllBackendsKilledAtRandom(seed: UInt64) async throws {
        let home = try await Household(withKeyring: true)
        let vault = try await home.file("vault")
        let round = [vault, try await home.file("secret-service"), try await home.file("postgres"), vault]
        var random = SeededGenerator(state: seed)
        var truth: Truth = [:]
        let first = try await home.open(vault)
        for index in 0..<5 {
            try await first.sessions.save(session("\(index)"), for: AccountID("user\(index)"))
            truth[try AccountID("user\(index)")] = session("\(index)")
        }
        try await first.secrets.save(Secret("v"), for: item("pin"), options: SecretOptions(label: "PIN"))
        var kills = 0
        for (source, target) in zip(round, round.dropFirst()) {
            while try await home.migrate(source, to: target, dyingAt: .random(in: 1...36, using: &random)) {
                kills += 1
                try await expectNoLie(home, [source, target], truth)
                // Life goes on between two runs, for as long as the source is in use.
                let account = try #require(truth.keys.sorted().randomElement(using: &random))
                let next = Int.random(in: 0..<3, using: &random) == 0 ? nil : session("after-\(kills)")
                let error = await failure {
                    let sessions = try await home.unchecked(source).sessions
                    if let next {
                        try await sessions.save(next, for: account)
                    } else {
                        try await sessions.remove(account)
                    }
                    truth[account] = .some(next)
                }
                #expect(error == nil || error?.code == .migrated)
            }
            try await expectMoved(home, from: source, to: target, truth)
        }
        #expect(kills >= 3)
        #expect(try await home.open(vault).secrets.read(item("pin")).get()?.details.label == "PIN")
    }

    @Test func aRunWithAnotherTargetAfterTheSwitchDeletesNothing() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        try await home.open(source).sessions.save(session("ada"), for: ada)
        let fence = try await home.unchecked(source).storage.fence
        for moment in 1... {
            try #require(try await home.migrate(source, to: target, dyingAt: moment))
            if try await fence.state() == .moved(to: "postgres") { break }
        }
        let stranger = try await home.file("postgres")
        #expect(await failure { try await home.migrate(source, to: stranger) }?.code == .migrated)
        #expect(await failure { try await home.migrate(target, to: source) }?.code == .migrated)
        #expect(try await home.leftovers(in: source).contains("ada"))
        try await home.migrate(source, to: target)
        try await expectMoved(home, from: source, to: target, [ada: session("ada")])
    }

    @Test func afterTheSwitchTheSourceGivesNoItemThatHasMoved() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        let old = try await home.open(source)
        try await old.secrets.save(Secret("old"), for: item("pin"))
        for moment in 1... {
            try #require(try await home.migrate(source, to: target, dyingAt: moment))
            if try await old.storage.fence.state() == .moved(to: "postgres") { break }
        }
        #expect(try await home.leftovers(in: source).contains("pin"))
        #expect(await failure { _ = try await old.text("pin") }?.code == .migrated)
        #expect(await failure { _ = try await old.secrets.list() }?.code == .migrated)
    }

    @Test func oneWhoseSourceWasLockedAfterTheSwitchCanBeFinished() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        try await switchAndDie(home, from: source, to: target)
        try await home.unchecked(source).lock()
        _ = try await home.open(target)
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .locked)
        #expect(try await home.sandbox.keyberth("--config", source, "unlock").errors.contains("It is unlocked"))
        try await home.migrate(source, to: target)
        try await expectMoved(home, from: source, to: target, [ada: session("ada")])
    }

    @Test func oneWhoseDataHasGoneOnAndComeBackCanBeFinished() async throws {
        let home = try await Household(withKeyring: true)
        let (source, target) = (try await home.file("vault"), try await home.file("secret-service"))
        let third = try await home.file("postgres")
        try await switchAndDie(home, from: source, to: target)
        try await home.migrate(target, to: third)
        try await home.migrate(third, to: target)
        try await home.open(target).sessions.remove(ada)
        try await home.migrate(source, to: target)
        try await expectMoved(home, from: source, to: target, [ada: nil])
        #expect(try await home.leftovers(in: target) == ["ada"])
    }

    /// Leaves ada's session in both stores, and the target in use.
    private func switchAndDie(_ home: Household, from source: String, to target: String) async throws {
        try await home.open(source).sessions.save(session("ada"), for: ada)
        let (old, new) = (try await home.unchecked(source).storage, try await home.unchecked(target).storage)
        for moment in 1... {
            try #require(try await home.migrate(source, to: target, dyingAt: moment))
            if case .moved = try await old.fence.state() { break }
        }
        // A run that only finishes has fewer steps, so the count starts again.
        for moment in 1... {
            if try await new.fence.state() == nil { break }
            try #require(try await home.migrate(source, to: target, dyingAt: moment))
        }
        try #require(try await home.leftovers(in: source).contains("ada"))
    }

    /// Each configuration either tells the truth or refuses to answer.
    private func expectNoLie(_ home: Household, _ files: [String], _ truth: Truth) async throws {
        for file in files {
            let error = await failure {
                // A target that no run has touched is empty, and only the check at opening protects its users.
                let stores = try await home.unchecked(file)
                let isTouched = try await stores.storage.fence.state() != nil
                let sessions = isTouched ? stores.sessions : try await home.open(file).sessions
                for (account, expected) in truth { #expect(try await sessions.read(account).get() == expected) }
            }
            #expect(error == nil || error?.code == .migrated || error?.code == .configuration)
        }
    }

    private func expectMoved(_ home: Household, from source: String, to target: String, _ truth: Truth) async throws {
        let (old, new) = (try await home.unchecked(source), try await home.open(target))
        for (account, expected) in truth {
            #expect(try await new.sessions.read(account).get() == expected)
            #expect(try await (new.storage.journal.entry(for: account)?.signedOutAt != nil) == (expected == nil))
            #expect(await failure { _ = try await old.sessions.read(account) }?.code == .migrated)
        }
        // A kill may leave the ticket of the migration that brought the data.
        #expect(try await home.leftovers(in: source).filter { $0 != "target" } == [])
    }
}
