import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// The pause that one endpoint gets for all accounts: when it asks for one, or when it is down.
///
/// It is only a courtesy, so a store that cannot keep it stops nothing.
struct ServerPause: Sendable {
    /// One session's trouble must not hold up the others, so this many must fail in a row.
    private static let sessionsForOutage: Int = 5
    private static let longestAsked: Double = 3600

    let storage: SessionStorage
    private let id: SecretID
    private let settings: String

    init(for purpose: String, at authority: TokenAuthority, in storage: SessionStorage) {
        self.storage = storage
        settings = authority.settingsHash
        id = .pause(
            "\(purpose):\(String(stableHash(authority.issuer?.server ?? ""), radix: 16))")
    }

    func read() async -> RetryState? {
        guard let stored = try? await storage.store.read(id).get() else { return nil }
        return (try? JSON(parsing: stored.value.revealBytes(), of: "pause")).flatMap(RetryState.init)
    }

    /// Notes the failure of a call that began when the state was `seen`.
    func note(_ error: StoreError, after seen: RetryState?, countsAsOutage: Bool, scale: Double) async {
        let asked: Double = min((error.retryAfter ?? .zero) / .seconds(1), Self.longestAsked)
        guard asked > 0 || (error.isOutage && countsAsOutage) else { return }
        let (old, now): (RetryState?, Date) = (await read(), storage.now())
        // Calls that were under way together make one failure.
        if old?.json != seen?.json, let left = old?.remaining(at: now), left > 0, left >= asked { return }
        let failures: Int = (old?.failures ?? 0) + 1
        let own: Double =
            countsAsOutage && failures >= Self.sessionsForOutage
            ? RetryState.pause(after: failures - Self.sessionsForOutage + 1, first: 0.5, factor: 2, longest: 30) : 0
        let state: RetryState = RetryState(
            failures: failures, at: now, pause: max(asked, own * scale), error: error, settings: settings)
        _ = try? await storage.store.write(
            Secret(bytes: state.json.bytes), to: id, details: storage.details, expecting: nil)
    }

    /// Forgets the failures after a success, unless another call has been asked for a pause meanwhile.
    func clear() async {
        guard await read()?.remaining(at: storage.now()) == 0 else { return }
        try? await storage.store.remove(id, expecting: nil)
    }
}
