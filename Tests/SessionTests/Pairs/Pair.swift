import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Synchronization

/// One case: `first` is stopped in its middle, and meets its fate there. `second` runs, and then writes an item.
struct Pair: CustomStringConvertible {
    enum Fate: CaseIterable {
        /// It goes on once the second has finished, or waits for it.
        case paused
        case killed, cancelled
    }

    /// What the two callers were told. An error of nil is an acknowledgement.
    struct Outcome {
        var first: (any Error)?
        var second: (any Error)?
        var hasLateItem = false
        /// Whether a migration had switched before the second began.
        var wasSwitched = false
    }

    let backend: Backend
    let first: Feature
    let middle: [String]
    let fate: Fate
    let second: Feature

    var description: String {
        let place = middle.first == Party.anyEvent ? "event \(middle.count)" : middle.last ?? "its end"
        return "\(backend): \(first), \(fate) at \(place), and \(second)"
    }

    func has(_ feature: Feature) -> Bool { first == feature || second == feature }

    /// Returns nil if the first ended before it came to that middle.
    func run(on app: PairedApp) async throws -> Outcome? {
        let (one, other) = (Party(), Party())
        defer { one.resume() }
        let ones = try await Stores.open(app.old, plugins: one.plugins)
        let others = try await Stores.open(app.old, plugins: other.plugins)
        // Both have been running for a while, and have the keys and rows at hand.
        for stores in [ones, others] { _ = try await stores.holdings() }

        if !middle.isEmpty { one.stop(after: middle) }
        let leading = Job { try await first.run(in: one, on: ones, of: app) }
        try await waitUntil("\(first) to stop") { one.isStopped || leading.isOver }
        guard one.isStopped || middle.isEmpty else { return nil }
        if fate != .paused {
            if fate == .killed { one.kill() } else { leading.cancel() }
            one.resume()
            _ = try await leading.error()
            await ones.close()
        }

        var outcome = Outcome()
        if case .moved = try await others.storage.fence.state() { outcome.wasSwitched = true }
        let following = Job { try await second.run(in: other, on: others, of: app) }
        let writing = Job {
            _ = try await following.error()
            // Nothing is promised to an app that writes while it is being erased.
            if has(.erase) { throw CancellationError() }
            try await others.secrets.save(Secret("late"), for: PairedApp.item("late"))
        }
        try await waitUntil("\(second) to end or to wait") { writing.isOver || other.hasWaited }
        one.resume()
        (outcome.first, outcome.second) = (try await leading.error(), try await following.error())
        outcome.hasLateItem = try await writing.error() == nil
        for stores in [ones, others] { try require(await stores.close().isEmpty, "A refreshed token was not saved.") }
        return outcome
    }
}

/// A task whose end can be asked about, and is not awaited for ever.
private final class Job: Sendable {
    private final class Ending: Sendable {
        let hasCome = Atomic(false)
    }

    private let ending = Ending()
    private let task: Task<Void, any Error>

    init(_ body: @escaping @Sendable () async throws -> Void) {
        task = Task { [ending] in
            defer { ending.hasCome.store(true, ordering: .releasing) }
            try await body()
        }
    }

    var isOver: Bool { ending.hasCome.load(ordering: .acquiring) }

    func cancel() { task.cancel() }

    func error() async throws -> (any Error)? {
        try await waitUntil("an operation to end") { isOver }
        if case .failure(let error) = await task.result { return error }
        return nil
    }
}
