/// Why a store cannot answer for now. Later releases may add reasons. Reasons of one kind are equal.
public struct UnavailableReason: Hashable, Sendable, CustomStringConvertible {
    /// The same condition as an error, with its cause and remedy.
    public let error: StoreError

    /// The store is locked.
    public static let locked: UnavailableReason = UnavailableReason(
        .locked, "The store is locked. Unlock it, for instance with `keyberth unlock`.")
    /// The store has not been unlocked since the machine or its provider started.
    public static let beforeFirstUnlock: UnavailableReason = UnavailableReason(
        .beforeFirstUnlock,
        "The store is locked until its first unlock. Unlock it, for instance with `keyberth unlock`."
    )
    /// The bus, provider or server cannot be reached.
    public static let unreachable: UnavailableReason = UnavailableReason(
        .unreachable, "The store's service cannot be reached. Check that it is running.")
    /// The store did not answer before the deadline.
    public static let timedOut: UnavailableReason = UnavailableReason(
        .timedOut, "The store did not answer in time. Try again.")
    /// The item requires presence, and the call allows no prompt.
    public static let promptNotAllowed: UnavailableReason = UnavailableReason(
        .promptNotAllowed,
        "The secret requires your presence, and no prompt was allowed. Allow one, for instance with --prompt.")
    /// The item requires presence, and no agent is there to show the prompt.
    public static let noAgent: UnavailableReason = UnavailableReason(
        .noAgent,
        "The secret requires your presence, and no polkit agent is there to ask. Use a desktop session, or start pkttyagent."
    )
    /// The item requires presence, and polkit does not have Keyberth's policy file.
    public static let noPolicy: UnavailableReason = UnavailableReason(
        .noPolicy,
        "The secret requires your presence, and polkit does not have Keyberth's policy. "
            + "Install org.keyberth.policy in /usr/share/polkit-1/actions.")
    /// The item requires presence, and the user was not authenticated.
    public static let notAuthenticated: UnavailableReason = UnavailableReason(
        .notAuthenticated, "The secret requires your presence, and authentication failed or was refused. Try again.")

    /// The reason that `error` stands for, or nil if waiting would not mend it.
    public init?(_ error: StoreError) {
        guard Self.codes.contains(error.code) else { return nil }
        self.error = error
    }

    private static let codes: [StoreError.Code] = [
        .locked, .beforeFirstUnlock, .unreachable, .timedOut, .promptNotAllowed, .noAgent, .noPolicy, .notAuthenticated,
    ]

    private init(_ code: StoreError.Code, _ message: String) { error = StoreError(code, message) }

    /// Whether unlocking the store would mend it.
    public var needsUnlock: Bool { self == .locked || self == .beforeFirstUnlock }

    /// The reason's name, such as `locked`.
    public var description: String { error.code.description }

    /// Compares kinds, not messages.
    public static func == (left: Self, right: Self) -> Bool { left.error.code == right.error.code }

    /// Hashes the kind.
    public func hash(into hasher: inout Hasher) { hasher.combine(error.code) }
}

extension StoreError {
    /// Whether the next call would most likely wait in vain too.
    var isStall: Bool { code == .timedOut || code == .unreachable }
}
