public import Keyberth
import Synchronization

/// A lock state that a test sets by hand.
public final class ManualLock: Sendable {
    private let current: Mutex<LockState> = Mutex(.unlocked)

    /// Starts unlocked.
    public init() {}

    /// The present state.
    public var state: LockState { current.withLock { $0 } }

    /// Makes `whenUnlocked` and `writableWhenLocked` items unreadable. It does not lift ``lockAll()``.
    public func lock() { current.withLock { if $0 == .unlocked { $0 = .locked } } }

    /// Returns to the state before the first unlock, as a reboot does.
    public func lockAll() { current.withLock { $0 = .beforeFirstUnlock } }

    /// Makes every class readable.
    public func unlock() { current.withLock { $0 = .unlocked } }
}
