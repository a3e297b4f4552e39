#if Vault && SecretService && Postgres
import Keyberth

/// The latencies of one kind of call.
struct Latencies: Sendable {
    private let sorted: [Int]

    init(_ nanoseconds: [Int]) { sorted = nanoseconds.sorted() }

    var count: Int { sorted.count }
    var median: Int { percentile(50) }

    /// By the nearest rank.
    func percentile(_ percent: Int) -> Int {
        sorted.isEmpty ? 0 : sorted[max(0, (sorted.count * percent + 99) / 100 - 1)]
    }
}

/// One row of the results.
struct Measurement: Sendable {
    enum Scenario: String, Sendable {
        case lockStates, lockFlips, scale, valueSize, contention
    }

    enum Operation: String, CaseIterable, Sendable {
        case read, write, remove, firstRead, lock, unlock, signIn, signOut
    }

    let subject: Subject
    let scenario: Scenario
    var store: String = "sessions"
    var protection: Protection = .afterFirstUnlock
    var phase: Phase = .unlocked
    var items: Int = 100
    var valueBytes: Int = Payload.usualSize
    var processes: Int = 1
    var operation: Operation = .read
    var isRefusal: Bool = false
    var latencies: Latencies = Latencies([])

    var json: JSON {
        JSON([
            "backend": .string(subject.backend), "store": .string(store), "operation": .string(operation.rawValue),
            "protection": .string(protection.description), "state": .string(phase.rawValue),
            "outcome": .string(isRefusal ? "temporarilyUnavailable" : "ok"),
            "keySource": .string(subject.key ?? "none"),
            "scenario": .string(scenario.rawValue), "items": JSON(items), "valueBytes": JSON(valueBytes),
            "processes": JSON(processes),
            "samples": JSON(latencies.count), "p50_ns": JSON(latencies.median),
            "p90_ns": JSON(latencies.percentile(90)),
            "p99_ns": JSON(latencies.percentile(99)), "max_ns": JSON(latencies.percentile(100)),
        ])
    }
}

/// Our latency beside a baseline's, from the same minutes of the same run.
struct Ratio: Sendable {
    let name: String
    let baselineName: String
    /// Nil for a peer.
    let target: Double?
    let items: Int
    let ours: Latencies
    let baseline: Latencies
    /// How many calls each timed sample holds.
    var calls: Int = 1
    /// The owned snapshots in the store, where the row is about them.
    var snapshots: Int?
    /// Durable commits for each call, where they were counted.
    var commits: Double?
    var baselineCommits: Int?

    var value: Double { Double(ours.median) / Double(max(1, baseline.median)) }
    var isMet: Bool { value <= target ?? .infinity }

    var json: JSON {
        JSON([
            "name": .string(name), "ours_ns": JSON(ours.median), "baseline_ns": JSON(baseline.median),
            "value": .number(decimal(value, places: 3)),
            "target": target.map { .number("\($0)") }, "items": JSON(items), "samples": JSON(ours.count),
            "calls": JSON(calls), "snapshots": snapshots.map { JSON($0) },
            "commits": commits.map { .number(decimal($0, places: 3)) },
            "baselineCommits": baselineCommits.map { JSON($0) },
        ])
    }
}

/// Calls and lock changes, in the order they happened.
struct Timeline: Sendable {
    struct Call: Sendable {
        let series: Int
        let start: Int
        let timing: Shelf.Timing
    }

    static let series: [String] = ["read, class A", "read, class C", "write, class C"]

    let subject: Subject
    let calls: [Call]
    /// From the start of each lock to the end of its unlock.
    let lockedSpans: [Range<Int>]
    let length: Int
}
#endif
