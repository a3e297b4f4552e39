/// What sort of thing a secret is, after Keychain's item classes. It is an attribute, and changes no behaviour.
public struct SecretKind: Hashable, Sendable, CustomStringConvertible {
    /// The value of the `kind` attribute.
    public let description: String

    /// Makes a kind of the app's own.
    public init(_ name: String) { description = name }

    static let attribute: String = "kind"

    /// Any password or token. A secret with no kind is one of these.
    public static let genericPassword: SecretKind = SecretKind("genericPassword")
    /// A password for a server.
    public static let internetPassword: SecretKind = SecretKind("internetPassword")
    /// A cryptographic key.
    public static let key: SecretKind = SecretKind("key")
    /// A certificate.
    public static let certificate: SecretKind = SecretKind("certificate")
    /// A certificate together with its private key.
    public static let identity: SecretKind = SecretKind("identity")
}
