import Foundation
import Keyberth
import KeyberthTestSupport
import KeyberthTesting
import Testing

/// In memory, the histories of odd seeds have batches.
/// `KEYBERTH_HISTORIES` and `KEYBERTH_FIRST_SEED` lengthen the run in memory, or repeat one history.
@Suite struct HistoryTests {
    private func setting(_ name: String) -> UInt64? { ProcessInfo.processInfo.environment[name].flatMap { UInt64($0) } }

    private func inMemory(seed: UInt64) async throws -> History {
        let backend = InMemoryBackend()
        let stores = try await backend.open()
        let ground = Ground(stores: stores, batching: seed.isMultiple(of: 2) ? nil : BatchesInMemory(stores.storage)) {
            [lock = backend.lock] state in
            if state == .unlocked { lock.unlock() } else if state == .locked { lock.lock() } else { lock.lockAll() }
        }
        return try await run(seed: seed, on: ground)
    }

    private func run(seed: UInt64, on ground: Ground) async throws -> History {
        let history = try History(seed: seed, on: ground)
        do { try await history.run(turns: 40) } catch { throw Violation(description: "Seed \(seed): \(error)") }
        return history
    }

    @Test func noHistoryInMemoryLosesOrRevivesASession() async throws {
        let (first, count) = (setting("KEYBERTH_FIRST_SEED") ?? 0, setting("KEYBERTH_HISTORIES") ?? 2000)
        var reached: [History.Milestone: Int] = [:]
        var steps = 0
        for seed in first..<first + count {
            let history = try await inMemory(seed: seed)
            steps += history.steps
            for milestone in history.milestones { reached[milestone, default: 0] += 1 }
        }
        print(
            "Ran \(count) histories, \(steps) steps: \(reached.map { "\($0) \($1)" }.sorted().joined(separator: ", "))"
        )
        if count >= 1000 { #expect(History.Milestone.allCases.allSatisfy { reached[$0] ?? 0 >= 3 }) }
    }

    @Test(arguments: Backend.all) func noHistoryOnARealBackendLosesOrRevivesASession(_ backend: Backend) async throws {
        let running = try await backend.start()
        defer { withExtendedLifetime(running) {} }
        let stores = try await running.open()
        let ground = Ground(stores: stores, batching: stores.storage.store as? any BatchingStore) { state in
            switch state {
            case .unlocked: try await running.unlock()
            case .locked: try await stores.lock()
            default: try await running.lock()
            }
        }
        var reached: Set<History.Milestone> = []
        for seed: UInt64 in 0..<12 { reached.formUnion(try await run(seed: seed, on: ground).milestones) }
        #expect(reached.isSuperset(of: [.refresh, .revocation]))
    }

    @Test func aSeedAlwaysGivesTheSameHistory() async throws {
        for seed: UInt64 in 0..<20 {
            let (first, second) = (try await inMemory(seed: seed), try await inMemory(seed: seed))
            #expect(first.trace == second.trace && first.steps > 20)
        }
    }
}
