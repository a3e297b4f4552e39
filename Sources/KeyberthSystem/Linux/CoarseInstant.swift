import Glibc

/// A moment to within a few milliseconds, from a clock that is ten times cheaper to read than the precise ones.
package struct CoarseInstant: Sendable {
    private let milliseconds: Int

    package static var now: CoarseInstant {
        var time: timespec = timespec()
        clock_gettime(CLOCK_MONOTONIC_COARSE, &time)
        return CoarseInstant(milliseconds: time.tv_sec * 1000 + time.tv_nsec / 1_000_000)
    }

    package func isOlder(thanMilliseconds age: Int) -> Bool { Self.now.milliseconds - milliseconds > age }
}
