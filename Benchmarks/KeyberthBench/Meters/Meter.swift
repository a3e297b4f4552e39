#if Vault && SecretService && Postgres
/// Gives one number for a call: the nanoseconds it took, or the durable commits it made.
protocol Meter {
    func measure(_ call: () async throws -> Void) async throws -> Int
}

/// Measures nanoseconds.
struct TimeMeter: Meter {
    func measure(_ call: () async throws -> Void) async throws -> Int { try await Stopwatch.time(call) }
}

extension Meter {
    /// The median of several measurements, which leaves out what a checkpoint adds to one call in hundreds.
    func median(of count: Int, _ take: (any Meter) async throws -> Int) async throws -> Int {
        let values: [Int] = try await sample(count, within: .seconds(10)) { _ in try await take(self) }
        return values.sorted()[values.count / 2]
    }
}
#endif
