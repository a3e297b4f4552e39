/// Marks one state of a secret, for compare-and-swap. Versions have no order.
public struct SecretVersion: Hashable, Sendable {
    /// The number that the backend chose. Zero is ``absent``.
    public let rawValue: UInt64

    /// Wraps a backend's number.
    public init(rawValue: UInt64) { self.rawValue = rawValue }

    /// The version of a secret that does not exist. Expect it to add without replacing.
    public static let absent: SecretVersion = SecretVersion(rawValue: 0)

    /// A version that no earlier state had, even before a removal.
    public static func random() -> SecretVersion { SecretVersion(rawValue: .random(in: 1...UInt64(Int64.max))) }

    /// Throws ``StoreError/Code/conflict`` unless `expected` is nil or this version.
    public func check(against expected: SecretVersion?) throws {
        if let expected, expected != self { throw StoreError.conflict }
    }
}

extension StoreError {
    package static let conflict: StoreError = StoreError(
        .conflict, "The item changed after it was read. Read it again and retry.")
}
