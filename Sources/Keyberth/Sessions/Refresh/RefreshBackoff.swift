#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Keeps every process from asking a failing server again too soon.
struct RefreshBackoff {
    /// A caller with no usable token would rather sit out this many seconds than be refused.
    private static let longestWaited: Double = 1
    /// A token that is still good is in no hurry.
    private static let shortestWhenEarly: Double = 5

    let server: ServerPause
    private let storage: SessionStorage
    private let settings: String
    private let scale: Double

    init(_ refresher: Refresher) {
        storage = refresher.storage
        settings = refresher.authority.settingsHash
        scale = refresher.options.pauseScale
        server = ServerPause(for: "refresh", at: refresher.authority, in: storage)
    }

    /// What is left of the session's pause and the server's, if it is short enough to sit out. Throws otherwise.
    func shortPause(for notes: SessionNotes, server paused: RetryState? = nil, isEarly: Bool) throws -> Duration {
        let own: RetryState? = notes.refresh?.settings == settings ? notes.refresh : nil
        var longest: Double = 0
        for (state, shortest) in [(paused, 0), (own, isEarly ? Self.shortestWhenEarly * scale : 0)] {
            guard let state else { continue }
            let left: Double = state.remaining(at: storage.now(), ofAtLeast: shortest)
            if left > (isEarly ? 0 : Self.longestWaited) { throw state.refusal(left) }
            longest = max(longest, left)
        }
        return .seconds(longest)
    }

    /// The notes after one more failure.
    func noting(_ error: StoreError, in notes: SessionNotes) -> SessionNotes {
        let failures: Int = (notes.refresh?.settings == settings ? notes.refresh?.failures ?? 0 : 0) + 1
        var next: SessionNotes = notes
        next.refresh = RetryState(
            failures: failures, at: storage.now(),
            pause: RetryState.pause(after: failures, first: 0.25, factor: 2, longest: 60) * scale, error: error,
            settings: settings)
        return next
    }

    /// Stores a failure for the session and for the server.
    func note(_ error: StoreError, of record: IntactRecord, _ notes: SessionNotes, server paused: RetryState?) async {
        guard error.blamesServer else { return }
        // One session that keeps failing counts once, until the server as a whole is known to be down.
        let counts: Bool = notes.refresh == nil || paused?.pause ?? 0 > 0
        await server.note(error, after: paused, countsAsOutage: counts, scale: scale)
        await storage.replaceNotes(of: record, with: noting(error, in: notes))
    }
}
