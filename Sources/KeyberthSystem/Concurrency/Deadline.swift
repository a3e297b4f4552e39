/// The moment at which a call gives up, on a clock that setting the time does not move.
package struct Deadline: Sendable {
    private let instant: SuspendingClock.Instant
    /// How long was allowed.
    package let allowance: Duration

    package init(after allowance: Duration) {
        self.allowance = allowance
        // A sleep far in the future overflows inside Dispatch.
        instant = .now + min(max(allowance, .zero), .seconds(1_000_000_000))
    }

    package var hasPassed: Bool { .now >= instant }
    package var remaining: Duration { max(.zero, instant - .now) }

    /// The error for missing the deadline. `subject` completes "waiting for …".
    package func missed(waitingFor subject: String) -> SystemError {
        let seconds: Double = (allowance / .milliseconds(1)).rounded() / 1000
        return SystemError(.timedOut, "Timed out after \(seconds) s waiting for \(subject).")
    }
}
