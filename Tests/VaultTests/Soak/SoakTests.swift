import Testing

/// KEYBERTH_SOAK_KILLS sets the number of kills in all, and KEYBERTH_SOAK_SEED the seed.
@Suite struct SoakTests {
    private static let subjects: [SoakSubject] = [.vault, .keyring, .preferences, .postgres]

    @Test(arguments: subjects)
    func killsLoseTearAndReviveNothing(_ subject: SoakSubject) async throws {
        let kills = soakShare(of: try soakSetting("KEYBERTH_SOAK_KILLS", or: 48), for: subject, among: Self.subjects)
        let (seed, start) = (try soakSetting("KEYBERTH_SOAK_SEED", or: 1), ContinuousClock.now)
        var run = try await SoakRun(subject, seed: seed)
        defer {
            soakReport("kills \(subject) seed=\(seed) \(run.summary) seconds=\((.now - start).components.seconds)")
        }
        for round in 0..<kills { try await run.interrupt(round: round) }
        #expect(run.interrupted > 0 || kills < 10, "No kill came during a change.")
    }
}
