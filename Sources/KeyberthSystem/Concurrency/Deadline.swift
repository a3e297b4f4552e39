/// The moment at which a call gives up, on a clock that setting the time does not move.
public struct Deadline: Sendable {
    private let instant: SuspendingClock.Instant
    private let timeout: Duration

    /// The moment `timeout` from now.
    public init(after timeout: Duration) {
        self.timeout = timeout
        // A sleep far in the future overflows inside Dispatch.
        instant = .now + min(max(timeout, .zero), .seconds(1_000_000_000))
    }

    /// Whether the moment has come.
    public var hasPassed: Bool { .now >= instant }
    /// The time left, which is never negative.
    public var remaining: Duration { max(.zero, instant - .now) }

    /// The error for missing the deadline. `subject` completes "Timed out waiting for …".
    public func missed(waitingFor subject: String) -> SystemError {
        let seconds: Double = (timeout / .milliseconds(1)).rounded() / 1000
        return SystemError(.timedOut, "Timed out after \(seconds) s waiting for \(subject).")
    }

    /// Waits for something that sends no event. It runs `attempt`, at least once, until that gives a value.
    /// The pauses grow through `pauses`. It returns nil at the deadline, and throws if the task is cancelled.
    public func poll<Value>(pausing pauses: ClosedRange<Duration>, _ attempt: () async throws -> Value?) async throws
        -> Value?
    {
        var pause: Backoff = Backoff(from: pauses.lowerBound, to: pauses.upperBound)
        while true {
            try Task.checkCancellation()
            if let value = try await attempt() { return value }
            if hasPassed { return nil }
            try await Task.sleep(for: min(pause.next(), remaining))
        }
    }
}
