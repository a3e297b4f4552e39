/// Sleeps until the process has run for `duration`. Time for which it was stopped or frozen does not count, so that
/// what arrived meanwhile is looked at before anyone gives up on it.
package func sleepWhileRunning(for duration: Duration) async throws {
    let step: Duration = .milliseconds(250)
    var remaining: Duration = duration
    while remaining > .zero {
        let start: SuspendingClock.Instant = .now
        try await Task.sleep(for: min(remaining, step))
        remaining -= min(.now - start, step * 2)
    }
}

extension Duration {
    /// This time-out, between nothing and eleven days. Sums of such and their conversions cannot overflow.
    package var bounded: Duration { min(max(self, .zero), .seconds(1_000_000)) }
}
