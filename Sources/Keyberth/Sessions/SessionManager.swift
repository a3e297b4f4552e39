import KeyberthSystem
import Synchronization

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Signs accounts in and out, and keeps their tokens fresh.
///
/// However many tasks, processes and machines share a store, a token is refreshed once. Only a sign-out, or the
/// server's rejection of the current refresh token, ends a session.
public final class SessionManager: Sendable {
    /// A token with more seconds left than this is worth handing out while its refresh is slow or fails.
    private static let usefulLife: Double = 2

    package let storage: SessionStorage
    package let providers: Providers
    package let options: Options
    private let schedule: RefreshSchedule
    /// By provider. A read-only manager has none.
    private let refreshers: [String: Refresher]
    private let background: Mutex<BackgroundWork?> = Mutex(nil)

    init(_ storage: SessionStorage, providers: Providers, options: Options) {
        let schedule: RefreshSchedule = RefreshSchedule(margin: options.refreshMargin)
        self.storage = storage
        self.providers = providers
        self.options = options
        self.schedule = schedule
        refreshers = (options.isReadOnly ? [:] : providers.all).mapValues {
            Refresher(storage: storage, authority: $0, among: providers, options: options, schedule: schedule)
        }
        if providers.all.keys.contains(where: { $0 != Providers.defaultName }) {
            storage.hasNamedProviders.store(true, ordering: .relaxed)
        }
        if options.worksInBackground { startBackgroundWork() }
    }

    /// Starts a new session for the account, in place of any it had. It belongs to the provider `default`,
    /// or to the only one.
    ///
    /// If `old` is given, that account is signed out before the new one is visible. So are its snapshots gone, unless
    /// this is a rename, which keeps its tokens. If the new session's record cannot be stored, `old` stays signed in.
    public func signIn(_ session: AuthSession, as account: AccountID, replacing old: AccountID? = nil) async throws {
        try await signIn(session, as: account, provider: nil, replacing: old)
    }

    /// The same for a session from the named provider, which alone is ever given its tokens.
    public func signIn(
        _ session: AuthSession, as account: AccountID, provider: String?, replacing old: AccountID? = nil
    ) async throws {
        try checkMayChange()
        defer { wakeBackgroundWork() }
        let issuer: Result<Issuer?, any Error> = Result {
            if provider == nil, session.grant == .personal { return nil }
            // These may be the tokens of a rename that has half happened, whose provider nothing says any more.
            if provider == nil, old != nil, providers.all.count > 1 {
                throw StoreError(
                    .configuration,
                    "There are several providers, and the account to replace does not have these tokens or cannot be read. "
                        + "Name their provider."
                )
            }
            guard let chosen = try providers.chosen(provider) else { return storage.presumedIssuer }
            return chosen.authority.issuer
        }
        try await SignIn(storage).run(
            session, from: issuer, isIssuerNamed: provider != nil, as: account, replacing: old,
            revoker: revoker(on: .signOut))
    }

    /// Returns a valid access token, refreshing it if it is about to expire or equals `rejected`.
    ///
    /// Pass `rejected` after the server has refused a token. Cancelling the caller does not stop a refresh, and a token
    /// that is still valid is returned within a second, while its refresh goes on.
    /// Only the error ``StoreError/Code/signedOut`` means that the user must sign in again.
    public func accessToken(for account: AccountID, rejected: Secret? = nil) async throws -> Secret {
        while true {
            let active: ActiveSession = try await session(of: account)
            let token: Secret = active.record.session.accessToken
            let isRejected: Bool = token == rejected
            guard isRejected || isDue(active) else { return token }
            let isStillGood: Bool = !isRejected && secondsLeft(of: active) > Self.usefulLife
            do {
                if let next = try await refresh(active, of: account, isStillGood: isStillGood) { return next }
            } catch {
                let code: StoreError.Code? = (error as? StoreError)?.code
                if code != .expired, !isStillGood { wakeBackgroundWork() }
                if isRejected || code == .signedOut || error is CancellationError { throw error }
                // An early refresh that fails is no reason to withhold a token that still works.
                guard isStillGood || code == .expired, secondsLeft(of: active) > 0 else { throw error }
                if try await storage.currentGeneration(of: account) == active.generation { return token }
            }
        }
    }

    /// What ``accessToken(for:rejected:)`` gives, unless that might call the server.
    package func storedAccessToken(for account: AccountID, rejected: Secret?) async throws -> Secret? {
        guard !refreshers.isEmpty else { return try await accessToken(for: account, rejected: rejected) }
        let active: ActiveSession = try await session(of: account)
        let token: Secret = active.record.session.accessToken
        return token == rejected || isDue(active) ? nil : token
    }

    /// Whether ``shutdown()`` has anything to wait for.
    package var isRefreshing: Bool { refreshers.values.contains { !$0.running.isEmpty } }

    /// Waits until the account's session can be read, or is known to be missing. It shows no prompt.
    /// After `timeout`, it throws the reason why the store is still unavailable.
    public func waitUntilUnlocked(for account: AccountID, timeout: Duration) async throws {
        var obstacle: UnavailableReason?
        _ = try await Deadline(after: timeout).poll(pausing: .milliseconds(20) ... .milliseconds(400)) { () -> Void? in
            let outcome: ReadOutcome<ActiveSession> = try await reader.read(account)
            obstacle = if case .temporarilyUnavailable(let reason) = outcome { reason } else { nil }
            return obstacle == nil ? () : nil
        }
        if let obstacle { throw obstacle.error }
    }

    /// Signs the account out, at once and for good, and returns the clean-up that could not be done yet.
    /// It succeeds while the store is locked, while the server is away, and during a refresh.
    @discardableResult
    public func signOut(_ account: AccountID) async throws -> [PendingWork] {
        try checkMayChange()
        let pending: [PendingWork] = try await SignOut(storage).run(account, revoker: revoker(on: .signOut))
        if !pending.isEmpty { wakeBackgroundWork() }
        return pending
    }

    /// Signs the account out as ``signOut(_:)`` does, but returns at the commit. Revocation and the other clean-up go on
    /// in the background, and ``shutdown()`` waits for them. The diagnostics hook hears if they fail.
    public func signOutWithoutWaiting(_ account: AccountID) async throws {
        try checkMayChange()
        _ = try await SignOut(storage).run(account, revoker: revoker(on: .signOut), waitsForCleanup: false)
        wakeBackgroundWork()
    }

    /// Tries the pending work now, whichever process left it, and returns what remains.
    ///
    /// All revocations at a provider share one time-out, and one that keeps failing waits for its turn.
    @discardableResult
    public func finishPendingWork() async throws -> [PendingWork] {
        if options.isReadOnly { return try await Cleanup(storage).listAll(because: Self.readOnly) }
        let unsaved: [PendingWork] = await fromEachRefresher { await $0.unsavedReplies() }
        let slowest: Duration = providers.all.values.map(options.serverTimeout).max() ?? .zero
        let deadline: Deadline = Deadline(after: storage.timeout + slowest)
        let pending: [PendingWork] = try await Cleanup(storage, revoker: revoker(on: .request)).finishAll(
            width: options.cleanupWidth, until: deadline)
        await LocalCleanup(storage).blankSnapshotsEndedElsewhere(until: deadline)
        return unsaved + pending
    }

    /// Removes expired sessions and finished journal entries; see ``Options/retention`` and ``Options/idleLimit``.
    ///
    /// A clock may have jumped, so what it finds over is removed by a call at least an hour later.
    @discardableResult
    public func prune() async throws -> PruneReport {
        options.isReadOnly ? PruneReport() : try await Pruning(storage, options: options).run()
    }

    /// Does the background work until the task is cancelled, and then ``shutdown()``: a service's whole life.
    /// It throws only if a refresh's reply could not be saved by then.
    public func run() async throws {
        startBackgroundWork()
        while (try? await Task.sleep(for: .seconds(86_400))) != nil {}
        if let unsaved = await shutdown().first { throw unsaved.obstacle }
    }

    /// Stops the background work, starts no more refreshes, and waits until those that have been sent are saved.
    /// Call it before the app ends. Cancelling the caller does not shorten it.
    ///
    /// Tokens that need no refresh can still be had afterwards. The result names the accounts whose reply the store
    /// would not take; the manager goes on trying for as long as the process lives, and this can be called again.
    @discardableResult
    public func shutdown() async -> [PendingWork] {
        await Task {
            async let unsaved: [PendingWork] = fromEachRefresher { await $0.drain() }
            await storage.lifeCycle.finishStartedWork()
            _ = await background.withLock { $0.take() }?.drain()
            return await unsaved
        }.value
    }

    /// What happens to sessions from now on, through this manager's ``Stores``. ``Stores/events`` has those of every process.
    public func events() -> AsyncStream<SessionEvent> { storage.events.listen() }

    private static let readOnly: StoreError = StoreError(
        .unsupported, "This manager is read-only, so it changes nothing. Use one that is not.")

    var reader: SessionReader { SessionReader(storage, isReadOnly: options.isReadOnly) }

    package func checkMayChange() throws { if options.isReadOnly { throw Self.readOnly } }

    private func startBackgroundWork() {
        guard !options.isReadOnly else { return }
        background.withLock { $0 = $0 ?? BackgroundWork(storage, providers: providers, options: options) }
    }

    private func wakeBackgroundWork() { background.withLock { $0 }?.wake() }

    private func session(of account: AccountID) async throws -> ActiveSession {
        guard let active = try await reader.read(account).get() else {
            throw await reader.absence(of: account)
        }
        return active
    }

    private func isDue(_ active: ActiveSession) -> Bool {
        active.record.session.awaitsToken || schedule.isDue(active, at: storage.now())
    }

    private func refresh(_ active: ActiveSession, of account: AccountID, isStillGood: Bool) async throws -> Secret? {
        guard active.record.session.grant != .personal else {
            throw StoreError(
                .expired,
                "The personal access token of \(Text.quoted(account.description)) cannot be refreshed. Sign in with a new one."
            )
        }
        guard !refreshers.isEmpty else { throw cannotRefresh(account) }
        let notes: SessionNotes = try active.record.readNotes()
        let name: String = try providers.provider(of: notes.issuer, for: account, configured: storage.configuredIssuer)
            .name
        guard let refresher = refreshers[name] else { throw cannotRefresh(account) }
        return try await refresher.token(after: active, with: notes, of: account, isStillGood: isStillGood)
    }

    private func fromEachRefresher(_ work: @escaping @Sendable (Refresher) async -> [PendingWork]) async
        -> [PendingWork]
    {
        await withTaskGroup(of: [PendingWork].self) { group in
            for refresher in refreshers.values { group.addTask { await work(refresher) } }
            return await group.reduce([], +).sorted { $0.account < $1.account }
        }
    }

    private func secondsLeft(of active: ActiveSession) -> Double {
        if active.record.session.awaitsToken { return 0 }
        return active.record.expiry?.timeIntervalSince(storage.now()) ?? .infinity
    }

    private func revoker(on occasion: Revoker.Occasion) -> Revoker? {
        Revoker(providers, in: storage, on: occasion, options: options)
    }

    private func cannotRefresh(_ account: AccountID) -> StoreError {
        let cause: String = options.isReadOnly ? "this process is read-only" : "no token server is configured"
        return StoreError(
            .expired,
            "The access token of \(Text.quoted(account.description)) needs a refresh, and \(cause). "
                + "Refresh it elsewhere, or sign in again.")
    }
}
