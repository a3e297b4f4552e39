/// The identity of a secret within its access group. It does not depend on the secret's protection.
public struct SecretID: Hashable, Sendable, CustomStringConvertible {
    /// What the secret is for, such as a host name.
    public let service: String
    /// Whose secret it is, or its name within the service.
    public let account: String

    /// Each part has 1 to 255 bytes. Composed and decomposed spellings name the same secret.
    public init(service: String, account: String) throws {
        self.service = try Text.identifier(service, of: "service name")
        self.account = try Text.identifier(account, of: "secret's name")
    }

    /// The identity of one of Keyberth's own records, from parts that are already checked.
    package init(reserved purpose: String, account: String) {
        self.init(checkedService: Self.reservedPrefix + purpose, account: account)
    }

    package init(checkedService service: String, account: String) {
        self.service = service
        self.account = account
    }

    package static let reservedPrefix: String = "keyberth:"

    /// Whether this is one of Keyberth's own records: a session, a snapshot or a key.
    package var isReserved: Bool { service.utf8.starts(with: Self.reservedPrefix.utf8) }

    /// `service/account`.
    public var description: String { "\(service)/\(account)" }
}
