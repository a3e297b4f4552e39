import FoundationEssentials
import Synchronization

/// Decides when a token is due for a refresh.
final class RefreshSchedule: Sendable {
    private let margin: Double
    /// When this process last refreshed a session because its time of refresh lay in the future.
    private let distrusted: Mutex<[Generation: Date]> = Mutex([:])

    init(margin: Duration) { self.margin = margin / .seconds(1) }

    func isDue(_ live: SessionLedger.Live, at now: Date) -> Bool {
        guard let expiry = live.record.expiry else { return false }
        guard let refreshedAt = live.record.refreshedAt else { return expiry.timeIntervalSince(now) <= margin }
        let lifetime: Double = expiry.timeIntervalSince(refreshedAt)
        var left: Double = expiry.timeIntervalSince(now)
        if Self.isFromTheFuture(live, at: now) {
            // The clock was set back, or a replica's is ahead, so the expiry proves nothing. But the token is no older
            // than this process's last one. Without that, two replicas would refresh in turn at every call.
            guard let own = distrusted.withLock({ $0[live.generation] }), own <= now else { return true }
            left = lifetime - now.timeIntervalSince(own)
        }
        return left <= min(margin, lifetime / 2)
    }

    func noteRefresh(of live: SessionLedger.Live, at now: Date) {
        guard Self.isFromTheFuture(live, at: now) else { return }
        distrusted.withLock { distrusted in
            if distrusted.count >= 65_536 { distrusted = [:] }
            distrusted[live.generation] = now
        }
    }

    private static func isFromTheFuture(_ live: SessionLedger.Live, at now: Date) -> Bool {
        live.record.refreshedAt.map { $0.timeIntervalSince(now) > 300 } ?? false
    }
}
