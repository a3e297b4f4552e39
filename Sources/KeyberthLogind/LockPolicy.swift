#if SecretService
import Keyberth
import KeyberthSystem

/// Decides when to lock and unlock. One task calls it, so that locks and unlocks keep the order of their causes.
actor LockPolicy {
    private let stores: Stores
    private let onError: @Sendable (any Error) -> Void
    /// The session's `LockedHint`, which not every screen locker sets.
    private var isHinted: Bool = false
    /// Whether logind has sent `Lock`, and nothing has unlocked the screen since.
    private var isRequested: Bool = false
    private var isAsleep: Bool = false
    private var isLoggedOut: Bool = false
    private var countdown: Task<Void, Never>?

    init(_ stores: Stores, onError: @escaping @Sendable (any Error) -> Void) {
        self.stores = stores
        self.onError = onError
    }

    private var isScreenLocked: Bool { isHinted || isRequested }

    /// An empty file. The process that follows the next login is seldom the one that saw the logout.
    private var logoutNote: String { "\(stores.context.dataFolder)/logout.note" }

    /// Only a change counts: a locker that sets no hint leaves it false the whole time.
    func hintIs(_ isLocked: Bool) async {
        guard isLocked != isHinted else { return }
        isHinted = isLocked
        if isLocked { startCountdown() } else { await unlockRequested() }
    }

    /// Each request counts, because the screen may have been unlocked in between with no word of it.
    func lockRequested() {
        isRequested = true
        startCountdown()
    }

    /// A locker that sets the hint has the last word.
    func unlockRequested() async {
        isRequested = false
        guard !isHinted else { return }
        await stop()
        await liftIfInUse()
    }

    func sleep() async {
        isAsleep = true
        await lock()
    }

    /// With no screen lock there will be no unlock to wait for.
    func wake() async {
        guard isAsleep else { return }
        isAsleep = false
        await liftIfInUse()
    }

    func logOut() async {
        guard !isLoggedOut else { return }
        (isLoggedOut, isRequested) = (true, false)
        await stop()
        _ = try? OpenFile.updating(logoutNote)
        await lock()
    }

    func logIn() async {
        guard isLoggedOut || (try? FileStatus.of(logoutNote)) != nil else { return }
        isLoggedOut = false
        await liftIfInUse()
        try? Folder.remove(logoutNote)
    }

    /// Cancels the countdown, and waits for a lock that has begun.
    func stop() async {
        let task: Task<Void, Never>? = countdown.take()
        task?.cancel()
        await task?.value
    }

    /// One that is running is left to run, so that repeated requests do not put the lock off.
    private func startCountdown() {
        guard countdown == nil else { return }
        // A deadline keeps the period within what a sleep can take.
        let period: Duration = Deadline(after: stores.configuration.lockGracePeriod).remaining
        countdown = Task {
            guard (try? await Task.sleep(for: period)) != nil else { return }
            await lock()
            if !Task.isCancelled { countdown = nil }
        }
    }

    private func lock() async {
        do { try await stores.lock() } catch { if !Task.isCancelled { onError(error) } }
    }

    private func liftIfInUse() async {
        guard !isScreenLocked, !isAsleep, !isLoggedOut else { return }
        for case let store as any LockableStore in stores.secretStores
        where (store as? any PassphraseStore)?.usesPassphrase != true {
            do {
                try await store.unlock(UnlockRequest())
            } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
                // The keyring itself is locked, and it is for the user to open it.
            } catch {
                if !Task.isCancelled { onError(error) }
            }
        }
    }
}
#endif
