import Synchronization

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Decides when a token is due for a refresh.
final class RefreshSchedule: Sendable {
    private let margin: Double
    /// When this process last refreshed a session because its time of refresh lay in the future.
    private let distrusted: Mutex<[Generation: Date]> = Mutex([:])

    init(margin: Duration) { self.margin = margin / .seconds(1) }

    func isDue(_ active: ActiveSession, at now: Date) -> Bool {
        guard let expiry = active.record.expiry else { return false }
        guard let refreshedAt = active.record.refreshedAt else { return expiry.timeIntervalSince(now) <= margin }
        let lifetime: Double = expiry.timeIntervalSince(refreshedAt)
        var left: Double = expiry.timeIntervalSince(now)
        if Self.isFromTheFuture(active, at: now) {
            // The clock was set back, or a replica's is ahead, so the expiry proves nothing. But the token is no older
            // than this process's last one. Without that, two replicas would refresh in turn at every call.
            guard let own = distrusted.withLock({ $0[active.generation] }), own <= now else { return true }
            left = lifetime - now.timeIntervalSince(own)
        }
        return left <= min(margin, lifetime / 2)
    }

    func noteRefresh(of active: ActiveSession, at now: Date) {
        guard Self.isFromTheFuture(active, at: now) else { return }
        distrusted.withLock { distrusted in
            if distrusted.count >= 65_536 { distrusted = [:] }
            distrusted[active.generation] = now
        }
    }

    private static func isFromTheFuture(_ active: ActiveSession, at now: Date) -> Bool {
        active.record.refreshedAt.map { $0.timeIntervalSince(now) > 300 } ?? false
    }
}
