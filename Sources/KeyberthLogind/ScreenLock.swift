#if SecretService
public import Keyberth
import KeyberthBus
import KeyberthSystem

/// Locks an app's stores with the screen, before sleep and at logout, as systemd-logind reports them.
///
/// ```swift
/// let watcher = Task { try await ScreenLock(stores).follow() }
/// ```
///
/// One process per app is enough, because a lock reaches all the others.
public struct ScreenLock: Sendable {
    private let stores: Stores
    private let onError: @Sendable (any Error) -> Void

    /// `onError` hears of the failures that following survives, such as a store that could not be locked.
    public init(_ stores: Stores, onError: @escaping @Sendable (any Error) -> Void = { _ in }) {
        self.stores = stores
        self.onError = onError
    }

    /// Follows the login session until the task is cancelled, and then returns, leaving the stores as they are.
    ///
    /// The stores are locked once the screen has been locked for `lockGracePeriod`, and at once before sleep and
    /// at logout. When the screen is unlocked, so are the stores that need no passphrase and no prompt.
    ///
    /// It throws `unreachable` if there is no system bus, logind or login session at the start. Later it reconnects.
    public func follow() async throws { try await follow {} }

    /// `onStart` is called once, when the login session has been found.
    package func follow(onStart: () -> Void) async throws {
        let policy: LockPolicy = LockPolicy(stores, onError: onError)
        var pause: Backoff = Backoff(from: .milliseconds(100), to: .seconds(2))
        var hasConnected: Bool = false
        var endedSession: String?
        while !Task.isCancelled {
            do {
                let logind: Logind = try await Logind(stores.configuration)
                if !hasConnected { onStart() }
                hasConnected = true
                if logind.session != endedSession, try await followUntilLogout(logind, with: policy) {
                    endedSession = logind.session
                    await policy.logOut()
                }
            } catch let absence as Logind.NoSession {
                guard hasConnected else { throw absence.error }
                // It ended while logind was away. A user service follows the next login, so the search goes on.
                await policy.logOut()
            } catch {
                if Task.isCancelled { break }
                guard hasConnected else { throw error }
                report(error)
            }
            try? await Task.sleep(for: pause.next())
        }
        await policy.stop()
    }

    /// Returns true at a logout, and false if logind has gone or the task is cancelled.
    private func followUntilLogout(_ logind: Logind, with policy: LockPolicy) async throws -> Bool {
        guard try await isOpen(logind, telling: policy) else { return true }
        await policy.logIn()
        await policy.wake()
        var inhibitor: [OpenFile] = await delaySleep(logind)
        defer { withExtendedLifetime(inhibitor) {} }
        while let event = await logind.nextEvent() {
            switch event {
            case .sessionChanged: guard try await isOpen(logind, telling: policy) else { return true }
            case .lockRequested: await policy.lockRequested()
            case .unlockRequested: await policy.unlockRequested()
            case .sessionRemoved: return true
            case .sleep(isStarting: true):
                await policy.sleep()
                inhibitor.removeAll()
            case .sleep(isStarting: false):
                guard try await isOpen(logind, telling: policy) else { return true }
                await policy.wake()
                inhibitor = await delaySleep(logind)
            }
        }
        return false
    }

    /// Passes the session's hint on, unless the user has logged out.
    private func isOpen(_ logind: Logind, telling policy: LockPolicy) async throws -> Bool {
        do {
            let state: (isLocked: Bool, isClosing: Bool) = try await logind.state()
            if !state.isClosing { await policy.hintIs(state.isLocked) }
            return !state.isClosing
        } catch let error as BusError where error.isSessionGone {
            return false
        }
    }

    /// Without the delay the stores are still locked, though perhaps only on waking.
    private func delaySleep(_ logind: Logind) async -> [OpenFile] {
        do {
            return try await logind.delaySleep(for: stores.configuration.app)
        } catch {
            report(error)
            return []
        }
    }

    private func report(_ error: any Error) {
        guard !Task.isCancelled else { return }
        onError(
            StoreError.translate(error) as? StoreError
                ?? StoreError(.unreachable, "A call to systemd-logind failed: \(error). Look in its log."))
    }
}
#endif
