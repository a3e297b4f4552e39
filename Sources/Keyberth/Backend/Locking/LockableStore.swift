/// A store that can be locked and unlocked.
public protocol LockableStore: SecretStore {
    /// The present state. Throws if the store cannot be consulted.
    func lockState() async throws -> LockState

    /// Makes ``Protection/whenUnlocked`` and ``Protection/writableWhenLocked`` items unreadable for every process.
    /// It does not lift ``lockAll()``.
    func lock() async throws

    /// Makes ``Protection/afterFirstUnlock`` items unreadable too, and so returns to ``LockState/beforeFirstUnlock``.
    func lockAll() async throws

    /// Makes every class readable, and returns how far that reaches.
    @discardableResult
    func unlock(_ request: UnlockRequest) async throws -> UnlockReach
}

/// What a caller offers and allows in order to unlock a store.
public struct UnlockRequest: Sendable {
    /// The passphrase, for a store that has one.
    public var passphrase: Secret?
    /// Whether the keyring may show its own dialog. Nothing else in Keyberth ever shows one.
    public var allowsPrompt: Bool
    /// How far a passphrase should reach.
    public var reach: UnlockReach

    /// Makes a request.
    public init(passphrase: Secret? = nil, allowsPrompt: Bool = false, reach: UnlockReach = .allProcesses) {
        self.passphrase = passphrase
        self.allowsPrompt = allowsPrompt
        self.reach = reach
    }
}

/// Who gains from an unlock.
public struct UnlockReach: Hashable, Sendable, CustomStringConvertible {
    /// The reach's name.
    public let description: String

    /// Every process of the user on this machine.
    public static let allProcesses: UnlockReach = UnlockReach(description: "allProcesses")
    /// Only the caller's process. This is all there is where the kernel keyring is denied.
    public static let thisProcess: UnlockReach = UnlockReach(description: "thisProcess")
}
