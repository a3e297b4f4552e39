import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// Interrupts workers on one long-lived store, and checks each time that it holds what they acknowledged.
///
/// With a disk, the store is on it and an interruption is a power cut. Without one, it is a kill.
struct SoakRun {
    private let subject: SoakSubject
    private let running: RunningBackend
    private let disk: LoopDisk?
    private let database: String?
    private let places: [String]
    private var random: SoakRandom
    private var model = SoakModel()
    /// For each activity, the span within which the interruption comes. It follows the machine's speed.
    private var windows: [String: Double] = [:]
    private var rounds: [String: Int] = [:]
    private var turn = 0
    private var acknowledged = 0
    private var applied = 0
    private(set) var interrupted = 0
    /// The command that the interrupted workers run under.
    var wrapper: [String] = []

    init(_ subject: SoakSubject, on disk: LoopDisk? = nil, seed: Int) async throws {
        (self.subject, self.disk, random) = (subject, disk, SoakRandom(seed: seed))
        running = try await Backend.keyring.start()
        if let disk {
            running.sandbox.setEnvironment([
                "XDG_DATA_HOME": "\(disk.path)/data", "XDG_STATE_HOME": "\(disk.path)/state",
            ])
        }
        database = subject == .postgres ? try await PrivatePostgres.shared().makeDatabase() : nil
        places = try subject.writePlaces(in: running.sandbox, database: database)
        let plan = subject.plan.joined(separator: ",")
        let outcome = try await start("soak", ["activity": "prepare", "plan": plan]).wait()
        try #require(outcome.status == 0, "\(outcome.errors)")
        model.follow(outcome.output)
    }

    var summary: String {
        let counts = rounds.sorted(by: <).map { "\($0)=\($1)" }.joined(separator: " ")
        return "rounds=\(rounds.values.reduce(0, +)) (\(counts)) during-a-change=\(interrupted) "
            + "of-which-applied=\(applied) acknowledged=\(acknowledged)"
    }

    mutating func interrupt(round: Int) async throws {
        let migrates = subject.migrates && (model.place == 1 || round % 16 == 9)
        let activity = migrates ? "migration" : subject.plan[turn % subject.plan.count]
        if !migrates { turn += 1 }
        if activity == "first-use" {
            try await disk?.empty()
            model = SoakModel()
        }
        if activity == "waiting" { try await running.keyring?.lock() }
        let output = try await work(at: activity, first: (round + 1) * 100_000 + random.number(below: 1000))
        if activity == "waiting" { try await running.keyring?.unlock() }
        do {
            try await check(after: activity)
        } catch let fault as SoakFault {
            throw SoakFault(
                description: "\(fault), in round \(round) of \(subject), \(activity), after:\n\(output.suffix(200))")
        }
        rounds[activity, default: 0] += 1
    }

    /// Runs a worker up to its interruption, and returns what it printed.
    private mutating func work(at activity: String, first: Int) async throws -> String {
        let isLong = ["migration", "rekey", "recover", "passphrase", "protect", "first-use"].contains(activity)
        let wanted = isLong ? 1 : activity == "backup" ? 4 : 3
        // A missing flush is hidden by the next one, so some cuts come between an acknowledgement and the next change.
        let rest = disk != nil && random.number(below: 3) == 0 ? 1 + random.number(below: wanted) : 0
        let worker = try start("soak", ["activity": activity, "first": "\(first)", "rest": "\(rest)"], under: wrapper)
        // Polling with a growing pause would always miss the start of the first change.
        let deadline = ContinuousClock.now + .seconds(120)
        while rest > 0 ? !worker.output.hasSuffix("rest\n") : worker.outputBytes.isEmpty, worker.isRunning,
            .now < deadline
        {
            try await Task.sleep(for: .milliseconds(1))
        }
        let window =
            windows[activity] ?? (["migration", "backup"].contains(activity) || subject == .passphrase ? 0.3 : 0.03)
        if rest == 0 { try await Task.sleep(for: .seconds(window * random.fraction())) }
        try await disk?.cutPower(to: worker, committingLog: random.number(below: 4) == 0)
        worker.kill()
        let outcome = try await worker.wait()
        try #require(
            outcome.status == 137 && !outcome.output.isEmpty,
            "The worker of \(subject) failed at \(activity), after:\n\(outcome.output.suffix(200))\(outcome.errors)")
        // A commit that the worker had sent could otherwise land between two of the reader's reads.
        if let database { try await PrivatePostgres.shared().waitForClientsToLeave(database) }

        let count = model.follow(outcome.output)
        acknowledged += count
        if rest == 0 { windows[activity] = window * (count < wanted ? 1.1 : 0.7) }
        if model.unsure != nil { interrupted += 1 }
        return outcome.output
    }

    private mutating func check(after activity: String) async throws {
        // Opening an export stretches a passphrase, which would double the time of every other round.
        let keys = model.keys.filter { $0 != "export" || activity == "backup" }
        if model.unsure?["place"] != nil {
            // Until it has switched, the source must be whole. Afterwards it must say that it has moved.
            if let found = try await read(keys) { _ = try model.check(found, of: keys) } else { applied += 1 }
            _ = try await finish("soak-migrate", [:])
            model.acknowledge()
        }
        guard let found = try await read(keys) else { throw SoakFault(description: "The store says that it has moved") }
        if try model.check(found, of: keys) { applied += 1 }
    }

    /// Reads in a new process, which has nothing cached. The result is nil if the store has moved.
    private func read(_ keys: [String]) async throws -> [String: Int]? {
        var notes = ["keys": keys.joined(separator: ",")]
        notes["passphrases"] = model.values["passphrase"].map { "\($0),\(model.unsure?["passphrase"] ?? $0)" }
        let output = try await finish("soak-read", notes)
        guard output != "moved\n" else { return nil }
        let lines = output.split(separator: "\n").map { $0.split(separator: " ") }
        return try Dictionary(uniqueKeysWithValues: lines.map { (String($0[0]), try #require(Int($0[1]))) })
    }

    private func finish(_ job: String, _ notes: [String: String]) async throws -> String {
        let outcome = try await start(job, notes).wait()
        guard outcome.status == 0 else { throw SoakFault(description: "\(job) failed: \(outcome.errors)") }
        return outcome.output
    }

    private func start(_ job: String, _ notes: [String: String], under wrapper: [String] = []) throws -> ChildProcess {
        var notes = model.notes.merging(notes) { $1 }
        notes["passphrase"] = model.values["passphrase"].map { "\($0)" }
        let arguments = [job, places[model.place], places[1 - model.place]] + notes.map { "\($0)=\($1)" }
        return try ChildProcess(
            (disk?.entry ?? []) + wrapper + [Products.worker] + arguments, environment: running.sandbox.environment)
    }
}
