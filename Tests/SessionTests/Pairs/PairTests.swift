import Foundation
import Keyberth
import KeyberthTestSupport
import Testing

/// Every ordered pair of features. `KEYBERTH_PAIRS=all` has each meet every fate at every middle on both backends,
/// and `KEYBERTH_PAIRS=writes` also stops the first before and after each of its writes in turn.
@Suite struct PairTests {
    private static let extent = ProcessInfo.processInfo.environment["KEYBERTH_PAIRS"]

    /// Returns false if the first ended before it came to the middle.
    private func check(_ pair: Pair) async -> Bool {
        do {
            let app = try await PairedApp(on: pair.backend, migrates: pair.has(.migrate))
            defer { withExtendedLifetime(app) {} }
            guard let outcome = try await pair.run(on: app) else { return false }
            var verdict = Verdict(on: pair, outcome, of: app)
            try await verdict.check()
        } catch {
            Issue.record("\(pair): \(error)")
        }
        return true
    }

    private func fates(of first: Feature, at middle: [String]) -> [Pair.Fate] {
        if first == .lock { return [.paused] }
        // A kill between a server's rotation of a token and its save costs the session.
        return middle == ["reply"] ? [.paused, .cancelled] : Pair.Fate.allCases
    }

    /// On the vault, a pause at each middle and one interruption. On PostgreSQL, a pause unless the pair is a slow one.
    private func usual(among all: [Pair]) -> [Pair] {
        let interruptions = all.filter { $0.backend == .vault && $0.fate != .paused }
        let turn = Feature.allCases.firstIndex(of: all[0].second) ?? 0
        let isSlow = all[0].has(.export) || all[0].second == .migrate
        return all.filter { $0.backend == .vault && $0.fate == .paused }
            + (interruptions.isEmpty ? [] : [interruptions[turn % interruptions.count]])
            + all.filter { $0.backend == .postgres && $0.fate == .paused && !isSlow }.suffix(1)
    }

    @Test(arguments: Feature.allCases, Feature.allCases)
    func aPairKeepsThePromises(_ first: Feature, _ second: Feature) async {
        let all = [Backend.vault, .postgres].flatMap { backend in
            first.middles(on: backend).flatMap { middle in
                fates(of: first, at: middle).map {
                    Pair(backend: backend, first: first, middle: middle, fate: $0, second: second)
                }
            }
        }
        for pair in Self.extent == nil ? usual(among: all) : all {
            #expect(await check(pair), "\(pair): it never came there.")
        }
    }

    @Test(
        .enabled(if: extent == "writes"), arguments: [Feature.rekey, .migrate, .export, .erase, .recover, .signOut],
        Feature.allCases)
    func aPairKeepsThePromisesAtEveryWrite(_ first: Feature, _ second: Feature) async {
        for backend in [Backend.vault, .postgres] {
            for fate in [Pair.Fate.paused, .killed] {
                var middle = [Party.anyEvent]
                while await check(Pair(backend: backend, first: first, middle: middle, fate: fate, second: second)),
                    middle.count < 100
                {
                    middle.append(Party.anyEvent)
                }
                #expect((2..<100).contains(middle.count))
            }
        }
    }
}
