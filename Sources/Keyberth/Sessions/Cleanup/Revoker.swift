import KeyberthSystem
import Synchronization

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Tells the server of the sign-outs that one call comes across, within one deadline for them all.
final class Revoker: Sendable {
    enum Occasion {
        /// The app has just signed an account out through this authority.
        case signOut
        /// Someone asked for pending work to be finished.
        case request
        /// Nobody waits, so each revocation has a deadline of its own.
        case background
    }

    private static let retention: Double = 30 * 86_400

    private let authority: TokenAuthority
    private let storage: SessionStorage
    private let occasion: Occasion
    private let timeout: Duration
    private let pauseScale: Double
    private let serverPause: ServerPause
    /// It starts with the first call to the server.
    private let deadline: Mutex<Deadline?> = Mutex(nil)
    private let failures: Mutex<[AccountID: StoreError]> = Mutex([:])

    init(
        _ authority: TokenAuthority, in storage: SessionStorage, on occasion: Occasion, options: SessionManager.Options
    ) {
        self.authority = authority
        self.storage = storage
        self.occasion = occasion
        timeout = options.serverTimeout(of: authority)
        pauseScale = options.pauseScale
        serverPause = ServerPause(for: "revocation", at: authority, in: storage)
    }

    static let absent: StoreError = StoreError(
        .configuration, "This process does not revoke tokens. One that does will finish this.")

    var canRevoke: Bool { authority.revoke != nil }

    /// Whether signing the account out should leave a revocation to do, here or in a process of the session's issuer.
    func isWanted(for account: AccountID) async -> Bool {
        if canRevoke { return true }
        guard let recorded = try? await SessionReader(storage).session(of: account)?.record.readNotes().issuer,
            recorded.revocationHost != nil
        else { return false }
        return (try? authority.checkIssued(recorded, to: account, configured: storage.configuredIssuer)) == nil
    }

    /// Revokes the tokens of one ended session. Returns once that is done, or is given up for good.
    /// The caller holds both of the generation's locks.
    func revoke(_ records: [IntactRecord], of account: AccountID, endedAt: Int) async throws {
        for record in records { try checkIsDue(try record.content.readNotes(), of: account) }
        guard let send = authority.revoke else { throw Self.absent }
        let paused: RetryState? = await serverPause.read()
        if let paused, case let left = paused.remaining(at: storage.now()), left > 0 { throw paused.refusal(left) }
        for record in records {
            let limit: Deadline = nextDeadline()
            if limit.hasPassed { throw StoreError.translate(limit.missed(waitingFor: "other revocations")) }
            do {
                try await storage.probe.measure(.revoke, protection: nil) {
                    // A closure that ignores cancellation must not hold up its caller.
                    let done: Promise<Void> = Promise()
                    let call: Task<Void, any Error> = Task { try await send(record.content.session) }
                    defer { call.cancel() }
                    Task { done.settle(await call.result) }
                    try await done.value(until: limit, waitingFor: "the server to revoke the token")
                }
            } catch {
                let failure: StoreError = StoreError(describing: error)
                if error is CancellationError || !failure.blamesServer { throw error }
                failures.withLock { $0[account] = failure }
                await serverPause.note(failure, after: paused, countsAsOutage: false, scale: pauseScale)
                if try await noteOrGiveUp(failure, of: record, endedAt: endedAt) { throw failure }
            }
        }
        if paused != nil { await serverPause.clear() }
    }

    private func checkIsDue(_ notes: SessionNotes, of account: AccountID) throws {
        var recorded: Issuer? = notes.issuer
        if occasion != .signOut, recorded?.isPresumed != false, authority.issuer?.client != nil {
            // Nobody chose this authority for the account. A session of unknown origin is the configured server's.
            recorded = recorded ?? storage.configuredIssuer
            recorded?.isPresumed = false
        }
        try authority.checkIssued(recorded, to: account, configured: storage.configuredIssuer, forRevocation: true)
        // An account's older sessions would only meet the same failure.
        if occasion != .background, let failure = failures.withLock({ $0[account] }) { throw failure }
        guard let retry = notes.revocation, retry.settings == authority.settingsHash else { return }
        // Someone who asks just after an outage should not have to wait.
        if occasion != .background, retry.failures < 3 { return }
        if case let left = retry.remaining(at: storage.now()), left > 0 { throw retry.refusal(left) }
    }

    /// Returns false if the revocation is given up.
    private func noteOrGiveUp(_ failure: StoreError, of record: IntactRecord, endedAt: Int) async throws -> Bool {
        var notes: SessionNotes = try record.content.readNotes()
        let now: Date = storage.now()
        // Two tries, some time apart, must both have come after the end. One could be on a clock that has just jumped.
        if let last = notes.revocation, last.failedAt - Double(endedAt) >= Self.retention,
            now.timeIntervalSince1970 - last.failedAt >= ConfirmedTime.settling
        {
            return false
        }
        let count: Int = (notes.revocation?.failures ?? 0) + 1
        let pause: Double = RetryState.pause(after: count, first: 0.5, factor: 4, longest: 6 * 3600) * pauseScale
        notes.revocation = RetryState(
            failures: count, at: now, pause: pause, error: failure, settings: authority.settingsHash)
        if occasion == .signOut, notes.issuer?.isPresumed != false { notes.issuer = authority.issuer }
        await storage.replaceNotes(of: record, with: notes)
        return true
    }

    private func nextDeadline() -> Deadline {
        deadline.withLock { deadline in
            let next: Deadline = deadline ?? Deadline(after: timeout)
            if occasion != .background { deadline = next }
            return next
        }
    }
}
