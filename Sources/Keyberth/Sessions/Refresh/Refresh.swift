import FoundationEssentials
import KeyberthSystem

/// One refresh, made under the work lock: read again, announce it in the journal, call the server, and save.
struct RefreshAttempt: Sendable {
    private let refresher: Refresher
    private let running: RunningRefresh
    private let slot: RefreshQueue.Slot
    private let number: Int = .random(in: 1..<1 << 53)

    init(by refresher: Refresher, as running: RunningRefresh, in slot: RefreshQueue.Slot) {
        self.refresher = refresher
        self.running = running
        self.slot = slot
    }

    private var ledger: SessionLedger { refresher.ledger }
    private var account: AccountID { running.account }

    /// Returns the token that follows the one in `seen`, or nil if the session ended or was replaced meanwhile.
    func run(after seen: SessionLedger.Live, isEarly: Bool) async throws -> Secret? {
        guard try await ledger.fence.state() == nil, var live = try await ledger.live(account),
            live.generation == seen.generation
        else { return nil }
        if live.record.session != seen.record.session || live.record.refreshedAt != seen.record.refreshedAt {
            // What another refresh just obtained is as good as it gets, however short its life.
            let isNew: Bool = live.record.refreshedAt != nil && live.record.refreshedAt != seen.record.refreshedAt
            return isNew ? live.record.session.accessToken : nil
        }
        try await ledger.adoptSpool(live, of: account)
        if live.isSpooled {
            guard let adopted = try await ledger.live(account), adopted.generation == live.generation,
                adopted.record.session == live.record.session
            else { return nil }
            live = adopted
        }
        let notes: SessionNotes = try live.record.readNotes()
        try refresher.authority.checkIssued(notes.issuer, to: account, configured: ledger.configuredIssuer)
        let backoff: RefreshBackoff = RefreshBackoff(refresher)
        let paused: RetryState? = await backoff.server.read()
        let pause: Duration = try backoff.shortPause(for: notes, server: paused, isEarly: isEarly)
        if pause > .zero { try await Task.sleep(for: pause) }

        var saver: ReplySaver = try await ReplySaver(preparing: ledger, for: running)
        try running.commitToSending(holdingExitFor: min(refresher.serverTimeout, .seconds(60)) + .seconds(2))
        guard let wasInterrupted = try await announce(live.generation) else { return nil }
        let reply: AuthSession
        do {
            reply = try await callServer(with: live.record.session)
        } catch let partial as PartialReply {
            // The server has rotated the token, though it gave no new access token.
            var record: SessionRecord = live.record
            record.session.refreshToken = partial.refreshToken
            record.notes = backoff.noting(partial.error, in: notes).encoded
            guard try await saver.save(self.reply(record, to: live), revoking: revokes) != nil else { return nil }
            throw partial.error
        } catch let error as StoreError where error.code == .rejected {
            guard try await endIfStillCurrent(live) else { return nil }
            throw rejection(error, afterInterruption: wasInterrupted)
        } catch {
            // After a time-out the server may have spent the token.
            try await withdraw(
                leaving: wasInterrupted || (error as? StoreError)?.code == .timedOut ? .interrupted : nil)
            await backoff.note(
                StoreError(describing: error), of: live.intact(for: account), notes,
                server: paused)
            throw error
        }
        refresher.schedule.noteRefresh(of: live, at: ledger.now())
        let record: SessionRecord = successor(of: live.record, notes, by: reply)
        guard let saved = try await saver.save(self.reply(record, to: live), revoking: revokes) else { return nil }
        ledger.events.send(SessionEvent(kind: .refreshed, account: account))
        if paused != nil { await backoff.server.clear() }
        return saved.accessToken
    }

    private var revokes: Bool { refresher.authority.revoke != nil }

    /// Notes the refresh in the journal, so that a crash is noticed. Returns whether an earlier one was interrupted,
    /// or nil if the session has ended.
    private func announce(_ generation: Generation) async throws -> Bool? {
        var wasInterrupted: Bool = false
        let entry: JournalEntry = try await ledger.journal.update(account) { entry in
            guard entry.current == generation else { return }
            wasInterrupted = entry.refresh != nil
            entry.refresh = .running(number)
        }
        return entry.current == generation ? wasInterrupted : nil
    }

    /// At the time-out the callers are let go, and the call is given as long again. A reply is taken whenever it comes.
    private func callServer(with session: AuthSession) async throws -> AuthSession {
        let timeout: any Error = StoreError.translate(
            Deadline(after: refresher.serverTimeout).missed(waitingFor: "the token server to refresh the token"))
        return try await ledger.probe.measure(.refresh, protection: nil) {
            let call: Task<AuthSession, any Error> = Task { try await refresher.authority.refresh(session) }
            let timer: Task<Void, any Error> = Task {
                try await sleepWhileRunning(for: refresher.serverTimeout)
                slot.markOverdue()
                running.report(.overdue, telling: timeout as? StoreError)
                try await sleepWhileRunning(for: refresher.lateness)
                call.cancel()
            }
            let result: Result<AuthSession, any Error> = await call.result
            timer.cancel()
            _ = await timer.result
            slot.release()
            guard call.isCancelled, case .failure(let error) = result, !(error is PartialReply),
                (error as? StoreError)?.code != .rejected
            else { return try result.get() }
            throw timeout
        }
    }

    private func successor(of old: SessionRecord, _ oldNotes: SessionNotes, by reply: AuthSession) -> SessionRecord {
        var notes: SessionNotes = oldNotes
        notes.issuer = refresher.authority.binding(after: oldNotes.issuer)
        notes.savedAt = ledger.now().wholeSeconds
        notes.refresh = nil
        var record: SessionRecord = SessionRecord(
            old.session.updated(by: reply), refreshedAt: ledger.now(), spent: old.session.credential)
        record.notes = notes.encoded
        // The tokens must be saved even if the fields of two replies do not fit beside them.
        for fewer in [reply.fields, [:]] where !record.fits { record.session.fields = fewer }
        return record
    }

    private func reply(_ record: SessionRecord, to live: SessionLedger.Live) -> RefreshReply {
        var record: SessionRecord = record
        record.spent = live.record.session.credential
        return RefreshReply(account: account, before: live, record: record, attempt: number)
    }

    /// Ends the session only if the rejected token is still the stored one, and this attempt still the latest.
    private func endIfStillCurrent(_ live: SessionLedger.Live) async throws -> Bool {
        let saveLock: String = live.generation.saveLock
        return try await ledger.journal.withLock(saveLock, waiting: ledger.timeout, for: "a save of this session") {
            guard try await ledger.live(account)?.record.session.credential == live.record.session.credential else {
                try await withdraw(leaving: nil)
                return false
            }
            var hasEnded: Bool = false
            try await ledger.journal.update(account) { entry in
                hasEnded = entry.current == live.generation && entry.refresh == .running(number)
                if hasEnded { entry.signOut(at: ledger.now(), revoking: false) }
            }
            if hasEnded { ledger.events.send(SessionEvent(kind: .rejected, account: account)) }
            return hasEnded
        }
    }

    private func withdraw(leaving state: JournalEntry.Refresh?) async throws {
        try await ledger.journal.update(account) { if $0.refresh == .running(number) { $0.refresh = state } }
    }

    private func rejection(_ error: StoreError, afterInterruption: Bool) -> StoreError {
        let history: String =
            afterInterruption ? " An earlier refresh was interrupted and may have spent the token." : ""
        let name: String = Text.quoted(account.description)
        return StoreError(.signedOut, "The session of \(name) has ended. \(error.message)\(history) Sign in again.")
    }
}
