/// Whether a store is locked. Later releases may add states.
public struct LockState: Hashable, Sendable, CustomStringConvertible {
    /// The state's name.
    public let description: String

    /// Not unlocked since the machine started, or since everything was locked. Only class D can be read.
    public static let beforeFirstUnlock: LockState = LockState(description: "beforeFirstUnlock")
    /// Every class can be read.
    public static let unlocked: LockState = LockState(description: "unlocked")
    /// Locked again. Classes C and D can be read, unless it is the keyring itself that is locked.
    public static let locked: LockState = LockState(description: "locked")

    /// Why something that this state forbids is refused.
    public var refusal: UnavailableReason { self == .beforeFirstUnlock ? .beforeFirstUnlock : .locked }
}
