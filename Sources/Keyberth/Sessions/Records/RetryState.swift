#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// A run of failed calls to a server, and the pause that follows the last. It is stored, so all processes keep to it.
struct RetryState: Sendable {
    let failures: Int
    /// Seconds since 1970.
    let failedAt: Double
    /// Seconds.
    let pause: Double
    /// The last failure.
    let error: StoreError
    /// A hash of the settings that failed. Mended ones are tried at once.
    let settings: String

    init(failures: Int, at now: Date, pause: Double, error: any Error, settings: String) {
        let cause: StoreError = StoreError(describing: error)
        self.failures = failures
        failedAt = Double(Int64(exactly: (now.timeIntervalSince1970 * 1000).rounded(.down)) ?? 0) / 1000
        self.pause = pause
        self.error = StoreError(cause.code, String(cause.message.prefix(500)))
        self.settings = settings
    }

    init?(json: JSON) {
        guard let failures = json["failures"]?.integer, (0..<1 << 32).contains(failures),
            let failedAt = json["failedAt"]?.double, failedAt.isFinite, let pause = json["pause"]?.double,
            (0...1e6).contains(pause), let code = json["code"]?.string, let message = json["message"]?.string,
            let settings = json["settings"]?.string
        else { return nil }
        (self.failures, self.failedAt, self.pause, self.settings) = (failures, failedAt, pause, settings)
        error = StoreError(StoreError.Code(code), message)
    }

    var json: JSON {
        JSON([
            "failures": JSON(failures), "failedAt": .number("\(failedAt)"), "pause": .number("\(pause)"),
            "code": .string(error.code.description), "message": .string(error.message), "settings": .string(settings),
        ])
    }

    /// A pause that grows by `factor` with each failure. Up to a quarter is left out, so that rivals fall out of step.
    static func pause(after failures: Int, first: Double, factor: Double, longest: Double) -> Double {
        min(repeatElement(factor, count: min(max(failures - 1, 0), 32)).reduce(first, *), longest)
            * .random(in: 0.75...1)
    }

    /// The seconds left of the pause, or of a longer one. A clock that was set back ends it.
    func remaining(at now: Date, ofAtLeast shortest: Double = 0) -> Double {
        let elapsed: Double = now.timeIntervalSince1970 - failedAt
        return elapsed > -300 ? max(0, max(pause, shortest) - max(0, elapsed)) : 0
    }

    /// The last failure, for a caller who comes `seconds` too early.
    func refusal(_ seconds: Double) -> StoreError {
        let whole: Int = Int(seconds.rounded(.up))
        return StoreError(
            error.code, "\(error.message) It is not asked again for \(whole) s.", retryAfter: .seconds(whole))
    }
}

extension StoreError {
    /// Whether a call that failed this way got as far as trying the server.
    var blamesServer: Bool { code != .configuration && code != .expired }
}
