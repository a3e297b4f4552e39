import Foundation
import Keyberth
import KeyberthTestSupport
import KeyberthTesting
import Testing

/// A seed also chooses the kind of store. `KEYBERTH_HISTORIES`, `KEYBERTH_SEALED_HISTORIES`,
/// `KEYBERTH_MIGRATION_HISTORIES` and `KEYBERTH_FIRST_SEED` lengthen the runs in memory, or repeat one history.
@Suite struct HistoryTests {
    private static let plain: [[Site.Kind]] = [[.stepwise], [.batching]]
    private static let sealed: [[Site.Kind]] = [[.sealedLocal], [.sealedShared]]
    private static let migrating: [[Site.Kind]] = [
        [.sealedLocal, .sealedShared], [.sealedShared, .sealedLocal], [.stepwise, .sealedLocal],
        [.sealedLocal, .stepwise],
    ]

    private func setting(_ name: String) -> UInt64? { ProcessInfo.processInfo.environment[name].flatMap { UInt64($0) } }

    private func inMemory(seed: UInt64, among grounds: [[Site.Kind]]) async throws -> History {
        try await run(seed: seed, on: Ground(grounds[Int(seed % UInt64(grounds.count))]))
    }

    private func run(seed: UInt64, on ground: Ground) async throws -> History {
        let history = try History(seed: seed, on: ground)
        do { try await history.run(turns: ground.migrates ? 80 : 40) } catch {
            throw Violation(description: "Seed \(seed): \(error)")
        }
        return history
    }

    /// A run of the usual length or more must come to each of the `hardCases` a few times.
    private func runMany(
        _ variable: String, usually usual: UInt64, among grounds: [[Site.Kind]], reaching hardCases: [History.Milestone]
    ) async throws {
        let (first, count) = (setting("KEYBERTH_FIRST_SEED") ?? 0, setting(variable) ?? usual)
        var reached: [History.Milestone: Int] = [:]
        var steps = 0
        for seed in first..<first + count {
            let history = try await inMemory(seed: seed, among: grounds)
            steps += history.steps
            for milestone in history.milestones { reached[milestone, default: 0] += 1 }
        }
        print(
            "\(variable): \(count), \(steps) steps: \(reached.map { "\($0) \($1)" }.sorted().joined(separator: ", "))")
        if count >= usual { #expect(hardCases.filter { reached[$0] ?? 0 < 3 } == []) }
    }

    @Test func noHistoryInMemoryLosesOrRevivesASession() async throws {
        try await runMany(
            "KEYBERTH_HISTORIES", usually: 2000, among: Self.plain,
            reaching: [
                .refresh, .refreshWhileLocked, .rejection, .reuseAfterCrash, .revocation, .lateWrite,
                .signOutDuringRefresh, .secondProvider, .providerLacking, .imported, .importAfterSignOut,
            ])
    }

    @Test func noHistoryThroughTheSealedStoreLosesOrRevivesASession() async throws {
        try await runMany(
            "KEYBERTH_SEALED_HISTORIES", usually: 100, among: Self.sealed,
            reaching: [.refresh, .revocation, .lateWrite, .cachedRead, .secondProvider, .imported])
    }

    @Test func noHistoryWithAMigrationLosesOrRevivesASession() async throws {
        try await runMany(
            "KEYBERTH_MIGRATION_HISTORIES", usually: 60, among: Self.migrating,
            reaching: [.refresh, .revocation, .changeDuringMigration, .writeMetTheSwitch, .killedMigration])
    }

    @Test(arguments: Backend.all) func noHistoryOnARealBackendLosesOrRevivesASession(_ backend: Backend) async throws {
        let running = try await backend.start()
        defer { withExtendedLifetime(running) {} }
        let ground = try await Ground(on: running)
        var reached: Set<History.Milestone> = []
        for seed: UInt64 in 0..<12 { reached.formUnion(try await run(seed: seed, on: ground).milestones) }
        #expect(reached.isSuperset(of: [.refresh, .revocation]))
    }

    @Test func aSeedAlwaysGivesTheSameHistory() async throws {
        for seed: UInt64 in 0..<8 {
            let grounds = Self.plain + Self.sealed + Self.migrating
            let first = try await inMemory(seed: seed, among: grounds)
            let second = try await inMemory(seed: seed, among: grounds)
            #expect(first.trace == second.trace && first.steps > 20)
        }
    }
}
