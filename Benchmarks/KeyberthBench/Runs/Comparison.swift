#if Vault && SecretService && Postgres
/// One row that times Keyberth against what a competent user would do without it, turn and turn about.
struct Comparison {
    let name: String
    let baselineName: String
    /// Nil for a peer, which is shown and not judged.
    let target: Double?
    let items: Int
    /// How many calls one side makes in a turn.
    let block: Int
    var turns: Int = 400
    /// How many calls each side makes beforehand, to fill its cache.
    var warmUp: Int = 0

    /// Takes the turns, so that both sides meet the same machine. The first one only warms up.
    func measure(isQuick: Bool, ours: (Int) async throws -> Int, baseline: (Int) async throws -> Int) async throws
        -> Ratio
    {
        Progress.show("\(name), against \(baselineName)")
        for index in 0..<warmUp {
            try Task.checkCancellation()
            _ = (try await ours(index), try await baseline(index))
        }
        let taken: [([Int], [Int])] = try await sample(turns, within: isQuick ? .milliseconds(400) : .seconds(4)) {
            turn in
            var times: ([Int], [Int]) = ([], [])
            for index in turn * block..<(turn + 1) * block { times.0.append(try await ours(index)) }
            for index in turn * block..<(turn + 1) * block { times.1.append(try await baseline(index)) }
            return times
        }
        return Ratio(
            name: name, baselineName: baselineName, target: target, items: items,
            ours: Latencies(taken.dropFirst().flatMap(\.0)), baseline: Latencies(taken.dropFirst().flatMap(\.1)))
    }
}
#endif
