import Glibc
import Synchronization

/// What blocking work knows of its caller: the deadline, and whether the caller still wants the result.
public final class BlockingCall: Sendable {
    /// When the caller gives up.
    public let deadline: Deadline
    private let wasCancelled: Atomic<Bool> = Atomic(false)

    /// Makes the call for work on a thread of your own, which nobody cancels.
    public init(deadline: Deadline) { self.deadline = deadline }

    package var isCancelled: Bool { wasCancelled.load(ordering: .acquiring) }

    /// Throws if the deadline has passed or the caller was cancelled. Call it in every loop that waits.
    public func check(waitingFor subject: @autoclosure () -> String) throws {
        if deadline.hasPassed { throw deadline.missed(waitingFor: subject()) }
        if isCancelled { throw CancellationError() }
    }

    /// Does what ``Deadline/poll(pausing:_:)`` does, but blocks the thread, and throws at the deadline.
    public func poll<Value>(
        pausing pauses: ClosedRange<Duration>, waitingFor subject: @autoclosure () -> String,
        _ attempt: () throws -> Value?
    ) throws -> Value {
        var pause: Backoff = Backoff(from: pauses.lowerBound, to: pauses.upperBound)
        while true {
            if let value = try attempt() { return value }
            try check(waitingFor: subject())
            usleep(UInt32(min(max(pause.next(), .zero), .seconds(1)) / .microseconds(1)))
        }
    }

    func cancel() { wasCancelled.store(true, ordering: .releasing) }
}
