/// The name of an account.
public struct AccountID: Hashable, Comparable, Sendable, CustomStringConvertible {
    /// The name, in its composed form.
    public let description: String

    /// The name has 1 to 255 bytes. Composed and decomposed spellings name the same account.
    public init(_ name: String) throws {
        description = try Text.identifier(name, of: "account name")
        guard self != .store else { throw StoreError(.invalidInput, "The account name \(name) is reserved.") }
    }

    private init(unchecked name: String) { description = name }

    /// Makes an account from a name that a journal stored, which may be one that Keyberth reserves for itself.
    public init(stored name: String) throws { self = name == Self.store.description ? .store : try AccountID(name) }

    /// The journal's entry about the store as a whole.
    package static let store: AccountID = AccountID(unchecked: "keyberth:store")

    /// Orders by name.
    public static func < (left: AccountID, right: AccountID) -> Bool { left.description < right.description }
}
