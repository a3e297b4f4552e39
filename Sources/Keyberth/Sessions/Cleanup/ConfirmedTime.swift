#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Tells whether a moment has passed, without taking the word of a clock that may have just jumped.
///
/// A reading is believed if it is close to when the data was written, or once the clock has kept to it for an hour.
/// The store remembers the last two readings for that.
struct ConfirmedTime {
    /// Seconds.
    static let settling: Double = 3600

    private static let id: SecretID = SecretID(reserved: "clock", account: "prune")

    private let storage: SessionStorage
    private var confirmed: Double?

    init(in storage: SessionStorage) { self.storage = storage }

    /// Both are seconds since 1970. `writtenAt` is when the data in question was written, if that is known.
    mutating func hasPassed(_ moment: Double, writtenAt: Double?) async throws -> Bool {
        guard storage.now().timeIntervalSince1970 >= moment else { return false }
        if let writtenAt, moment <= writtenAt + Self.settling { return true }
        let reading: Double = if let confirmed { confirmed } else { try await takeReading() }
        confirmed = reading
        return moment <= reading
    }

    /// Notes the time, and returns the latest reading that is an hour old.
    private func takeReading() async throws -> Double {
        let now: Int = storage.now().wholeSeconds
        let stored: Secret? = try await storage.store.intact(Self.id)?.value
        let old: JSON? = stored.flatMap { try? JSON(parsing: $0.revealBytes(), of: "clock") }
        var (confirmed, latest): (Int, Int) = (old?["confirmed"]?.integer ?? 0, old?["latest"]?.integer ?? now)
        if Double(latest) <= Double(now) - Self.settling { (confirmed, latest) = (latest, now) }
        // What lies in the future was read from a clock that has been put right since.
        let next: JSON = JSON(["confirmed": JSON(confirmed > now ? 0 : confirmed), "latest": JSON(min(latest, now))])
        if next != old {
            try await storage.store.write(
                Secret(bytes: next.bytes), to: Self.id, details: storage.details, expecting: nil)
        }
        return next["confirmed"]?.double ?? 0
    }
}
