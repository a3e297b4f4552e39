import KeyberthSystem
import Synchronization

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Tells the servers of the sign-outs that one call comes across, within one deadline for each server.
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

    private let providers: Providers
    private let storage: SessionStorage
    private let occasion: Occasion
    private let options: SessionManager.Options
    /// By provider. Each starts with the first call to that server.
    private let deadlines: Mutex<[String: Deadline]> = Mutex([:])
    private let failures: Mutex<[AccountID: [String: StoreError]]> = Mutex([:])

    /// Nil if there is no provider, except at a sign-out, which may leave its revocation to another process.
    init?(_ providers: Providers, in storage: SessionStorage, on occasion: Occasion, options: SessionManager.Options) {
        if providers.all.isEmpty, occasion != .signOut { return nil }
        self.providers = providers
        self.storage = storage
        self.occasion = occasion
        self.options = options
    }

    static let absent: StoreError = StoreError(
        .configuration, "This process does not revoke tokens. One that does will finish this.")

    var canRevoke: Bool { providers.anyRevokes }

    /// Whether signing the account out should leave a revocation to do, here or in a process of the session's issuer.
    func isWanted(for account: AccountID) async -> Bool {
        if canRevoke, providers.all.values.allSatisfy({ $0.revoke != nil }) { return true }
        let recorded: Issuer?
        do { recorded = try await SessionReader(storage).session(of: account)?.record.readNotes().issuer } catch {
            return canRevoke
        }
        if providers.all.isEmpty { return recorded?.revokes == true && recorded?.isPresumed == false }
        let provider: Providers.Provider? = try? providers.provider(
            of: recorded, for: account, configured: storage.configuredIssuer)
        return provider.map { $0.authority.revoke != nil || $0.authority.lacksClosure(for: recorded) }
            ?? (recorded?.revokes == true)
    }

    /// Revokes the tokens of one ended session. Returns once that is done, or is given up for good.
    /// The caller holds both of the generation's locks.
    func revoke(_ records: [IntactRecord], of account: AccountID, endedAt: Int) async throws {
        var due: [(IntactRecord, Providers.Provider)] = []
        for record in records where record.content.session.isRevocable {
            if providers.all.isEmpty { throw Self.absent }
            let notes: SessionNotes = try record.content.readNotes()
            let provider: Providers.Provider = try provider(for: notes, of: account)
            // While the store was locked, the sign-out could not see that this session's provider revokes nothing.
            if provider.authority.revoke == nil, canRevoke, notes.issuer?.revokes != true { continue }
            if provider.authority.lacksClosure(for: notes.issuer) { throw Self.absent }
            try checkIsDue(notes, of: account, at: provider)
            due.append((record, provider))
        }
        for (record, provider) in due { try await revoke(record, of: account, at: provider, endedAt: endedAt) }
    }

    private func revoke(_ record: IntactRecord, of account: AccountID, at provider: Providers.Provider, endedAt: Int)
        async throws
    {
        guard let send = provider.authority.revoke else { throw Self.absent }
        let serverPause: ServerPause = ServerPause(for: "revocation", at: provider.authority, in: storage)
        let paused: RetryState? = await serverPause.read()
        if let paused, case let left = paused.remaining(at: storage.now()), left > 0 { throw paused.refusal(left) }
        let limit: Deadline = nextDeadline(at: provider)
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
            failures.withLock { $0[account, default: [:]][provider.name] = failure }
            await serverPause.note(failure, after: paused, countsAsOutage: false, scale: options.pauseScale)
            if try await noteOrGiveUp(failure, of: record, at: provider.authority, endedAt: endedAt) { throw failure }
        }
        if paused != nil { await serverPause.clear() }
    }

    private func provider(for notes: SessionNotes, of account: AccountID) throws -> Providers.Provider {
        var recorded: Issuer? = notes.issuer
        if occasion != .signOut, recorded?.isPresumed != false,
            providers.all[Providers.defaultName]?.issuer?.client != nil
        {
            // Nobody chose this authority for the account. A session of unknown origin is the configured server's.
            recorded = recorded ?? storage.configuredIssuer
            recorded?.isPresumed = false
        }
        return try providers.provider(
            of: recorded, for: account, configured: storage.configuredIssuer, forRevocation: true)
    }

    private func checkIsDue(_ notes: SessionNotes, of account: AccountID, at provider: Providers.Provider) throws {
        // An account's older sessions would only meet the same failure.
        if occasion != .background, let failure = failures.withLock({ $0[account]?[provider.name] }) { throw failure }
        guard let retry = notes.revocation, retry.settings == provider.authority.settingsHash else { return }
        // Someone who asks just after an outage should not have to wait.
        if occasion != .background, retry.failures < 3 { return }
        if case let left = retry.remaining(at: storage.now()), left > 0 { throw retry.refusal(left) }
    }

    /// Returns false if the revocation is given up.
    private func noteOrGiveUp(
        _ failure: StoreError, of record: IntactRecord, at authority: TokenAuthority, endedAt: Int
    ) async throws -> Bool {
        var notes: SessionNotes = try record.content.readNotes()
        let now: Date = storage.now()
        // Two tries, some time apart, must both have come after the end. One could be on a clock that has just jumped.
        if let last = notes.revocation, last.failedAt - Double(endedAt) >= Self.retention,
            now.timeIntervalSince1970 - last.failedAt >= ConfirmedTime.settling
        {
            return false
        }
        let count: Int = (notes.revocation?.failures ?? 0) + 1
        let pause: Double =
            RetryState.pause(after: count, first: 0.5, factor: 4, longest: 6 * 3600) * options.pauseScale
        notes.revocation = RetryState(
            failures: count, at: now, pause: pause, error: failure, settings: authority.settingsHash)
        if occasion == .signOut, notes.issuer?.isPresumed != false { notes.issuer = authority.issuer }
        await storage.replaceNotes(of: record, with: notes)
        return true
    }

    private func nextDeadline(at provider: Providers.Provider) -> Deadline {
        deadlines.withLock { deadlines in
            let next: Deadline =
                deadlines[provider.name] ?? Deadline(after: options.serverTimeout(of: provider.authority))
            if occasion != .background { deadlines[provider.name] = next }
            return next
        }
    }
}
