import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// One refresh, made under the work lock: read again, announce it in the journal, call the server, and save.
struct Refresh: Sendable {
    private enum Reading {
        case unchanged(ActiveSession)
        /// With the token to use, if another refresh has just obtained it.
        case changed(token: Secret?)
    }

    private let refresher: Refresher
    private let running: RunningRefresh
    private let slot: RefreshQueue.Slot
    private let number: Int = .random(in: 1..<1 << 53)

    init(by refresher: Refresher, as running: RunningRefresh, in slot: RefreshQueue.Slot) {
        self.refresher = refresher
        self.running = running
        self.slot = slot
    }

    private var storage: SessionStorage { refresher.storage }
    private var account: AccountID { running.account }

    /// Returns the token that follows the one in `seen`, or nil if the session ended or was replaced meanwhile.
    func run(after seen: ActiveSession, isEarly: Bool) async throws -> Secret? {
        let known: AccountState? = try await storage.state(of: account)
        let active: ActiveSession
        switch known?.holds(seen) == true ? .unchanged(seen) : try await readAgain(after: seen) {
        case .unchanged(let session): active = session
        case .changed(let token): return token
        }
        let notes: SessionNotes = try active.record.readNotes()
        // A save within the sign-in may have changed what the record says since the provider was chosen.
        try refresher.authority.checkIssued(notes.issuer, to: account, configured: storage.configuredIssuer)
        let backoff: RefreshBackoff = RefreshBackoff(refresher)
        let paused: RetryState? = await backoff.server.read()
        let pause: Duration = try backoff.shortPause(for: notes, server: paused, isEarly: isEarly)
        if pause > .zero { try await Task.sleep(for: pause) }

        let saver: ReplySaver = try await ReplySaver(preparing: storage, for: running, reserves: refresher.reserves)
        try running.commitToSending(holdingExitFor: min(refresher.serverTimeout, .seconds(60)) + .seconds(2))
        guard let (wasInterrupted, announced) = try await announce(active.generation, from: known) else { return nil }
        let reply: AuthSession
        do {
            reply = try await callServer(with: active.record.session)
        } catch let partial as PartialReply {
            // The server has rotated the token, though it gave no new access token.
            var record: SessionRecord = active.record
            record.session.refreshToken = partial.refreshToken
            record.notes = backoff.noting(partial.error, in: notes).encoded
            guard try await saver.save(self.reply(record, to: active, announced), revoking: revokes) != nil else {
                return nil
            }
            throw partial.error
        } catch let error as StoreError where error.code == .rejected {
            guard try await endIfStillCurrent(active) else { return nil }
            throw rejection(error, afterInterruption: wasInterrupted)
        } catch {
            // After a time-out the server may have spent the token.
            try await withdraw(mayHaveSpentToken: wasInterrupted || (error as? StoreError)?.code == .timedOut)
            await backoff.note(
                StoreError(describing: error), of: active.intact(for: account), notes,
                server: paused)
            throw error
        }
        refresher.schedule.noteRefresh(of: active, at: storage.now())
        let record: SessionRecord = successor(of: active.record, notes, by: reply)
        guard let saved = try await saver.save(self.reply(record, to: active, announced), revoking: revokes) else {
            return nil
        }
        storage.events.send(SessionEvent(kind: .refreshed, account: account))
        if paused != nil { await backoff.server.clear() }
        // A newer session that was saved meanwhile may need a refresh itself.
        return saved.accessToken == record.session.accessToken ? saved.accessToken : nil
    }

    private func readAgain(after seen: ActiveSession) async throws -> Reading {
        guard try await storage.fence.state() == nil,
            let active = try await SessionReader(storage).session(of: account), active.generation == seen.generation
        else { return .changed(token: nil) }
        if active.record.session != seen.record.session || active.record.refreshedAt != seen.record.refreshedAt {
            // What another refresh just obtained is as good as it gets, however short its life.
            let isNew: Bool = active.record.refreshedAt != nil && active.record.refreshedAt != seen.record.refreshedAt
            return .changed(token: isNew ? active.record.session.accessToken : nil)
        }
        try await Spool(of: account, active.generation, in: storage).adopt(active)
        guard active.isSpooled else { return .unchanged(active) }
        guard let adopted = try await SessionReader(storage).session(of: account),
            adopted.generation == active.generation, adopted.record.session == active.record.session
        else { return .changed(token: nil) }
        return .unchanged(adopted)
    }

    private var revokes: Bool { refresher.authority.revoke != nil }

    /// Notes the refresh in the journal, so that a crash is noticed. Returns whether an earlier one was interrupted,
    /// and the state that it leaves, or nil if the session has ended.
    private func announce(_ generation: Generation, from known: AccountState?) async throws -> (Bool, AccountState?)? {
        var (wasInterrupted, isCurrent): (Bool, Bool) = (false, false)
        let begin: SessionChange = .transition(account) { entry in
            wasInterrupted = entry.refresh != nil
            entry.beginRefresh(number, of: generation)
        } then: {
            isCurrent = $0.current == generation
        }
        let state: AccountState? = try await storage.apply([begin], from: known)
        return isCurrent ? (wasInterrupted, state) : nil
    }

    /// At the time-out the callers are let go, and the call is given as long again. A reply is taken whenever it comes.
    private func callServer(with session: AuthSession) async throws -> AuthSession {
        try await storage.probe.measure(.refresh, protection: nil) {
            let call: Task<AuthSession, any Error> = Task { try await refresher.authority.refresh(session) }
            let timer: RunningTimer = RunningTimer(after: refresher.serverTimeout) {
                slot.markOverdue()
                running.report(.overdue, telling: serverTimeout)
                try await sleepWhileRunning(for: refresher.lateness)
                call.cancel()
            }
            let result: Result<AuthSession, any Error> = await call.result
            await timer.stop()
            slot.release()
            guard call.isCancelled, case .failure(let error) = result, !(error is PartialReply),
                (error as? StoreError)?.code != .rejected
            else { return try result.get() }
            throw serverTimeout
        }
    }

    private var serverTimeout: StoreError {
        let miss: SystemError = Deadline(after: refresher.serverTimeout).missed(
            waitingFor: "the token server to refresh the token")
        return StoreError(.timedOut, miss.description)
    }

    private func successor(of old: SessionRecord, _ oldNotes: SessionNotes, by reply: AuthSession) -> SessionRecord {
        var notes: SessionNotes = oldNotes
        notes.issuer = refresher.authority.binding(after: oldNotes.issuer)
        notes.savedAt = storage.now().wholeSeconds
        notes.refresh = nil
        var record: SessionRecord = SessionRecord(
            old.session.updated(by: reply), refreshedAt: storage.now(), spent: old.session.credential)
        record.notes = notes.encoded
        // The tokens must be saved even if the fields of two replies do not fit beside them.
        let own: [String: Secret] = old.session.fields.filter { $0.key == AuthSession.grantField }
        for fewer in [reply.fields.merging(own) { $1 }, own] where !record.fits { record.session.fields = fewer }
        return record
    }

    private func reply(_ record: SessionRecord, to active: ActiveSession, _ state: AccountState?) -> RefreshReply {
        var record: SessionRecord = record
        record.spent = active.record.session.credential
        return RefreshReply(account: account, before: active, record: record, attempt: number, announced: state)
    }

    /// Ends the session only if the rejected token is still the stored one, and this attempt still the latest.
    private func endIfStillCurrent(_ active: ActiveSession) async throws -> Bool {
        let saveLock: String = active.generation.saveLock
        return try await storage.journal.withLock(saveLock, waiting: storage.timeout, for: "a save of this session") {
            guard
                try await SessionReader(storage).session(of: account)?.record.session.credential
                    == active.record.session.credential
            else {
                try await withdraw(mayHaveSpentToken: false)
                return false
            }
            var hasEnded: Bool = false
            try await storage.journal.update(account) { entry in
                hasEnded = entry.current == active.generation && entry.refresh == .running(number)
                if hasEnded { entry.signOut(at: storage.now(), revoking: false, as: .rejected) }
            }
            if hasEnded { storage.events.send(SessionEvent(kind: .rejected, account: account)) }
            return hasEnded
        }
    }

    private func withdraw(mayHaveSpentToken: Bool) async throws {
        try await storage.journal.update(account) { $0.endRefresh(number, mayHaveSpentToken: mayHaveSpentToken) }
    }

    private func rejection(_ error: StoreError, afterInterruption: Bool) -> StoreError {
        let history: String =
            afterInterruption ? " An earlier refresh was interrupted and may have spent the token." : ""
        let name: String = Text.quoted(account.description)
        return StoreError(.signedOut, "The session of \(name) has ended. \(error.message)\(history) Sign in again.")
    }
}

extension AccountState {
    /// Whether the session is just as it was seen, with no refresh running and no fence.
    fileprivate func holds(_ seen: ActiveSession) -> Bool {
        storeEntry == nil && entry?.isSettled == true && entry?.current == seen.generation && !seen.isSpooled
            && records[.session(account, seen.generation)] == seen.stored.version
    }
}
