/// All that a store keeps about a secret, apart from its identity and value. None of it is secret on a keyring.
public struct SecretDetails: Hashable, Sendable {
    /// When the secret can be read and written.
    public var protection: Protection
    /// Whether the secret is left out of exports and, in the vault, bound to the device key.
    public var thisDeviceOnly: Bool
    /// Whether the secret may be kept only in a store that has a passphrase.
    public var requiresPassphrase: Bool = false
    /// A name for people.
    public var label: String?
    /// Text to find the secret by. Its ``SecretKind`` is the attribute `kind`.
    public var attributes: [String: String] = [:]

    /// Makes details with no label and no attributes.
    public init(protection: Protection, thisDeviceOnly: Bool) {
        self.protection = protection
        self.thisDeviceOnly = thisDeviceOnly
    }

    /// It is an attribute, so that every backend keeps it.
    package static let presenceAttribute: String = SecretID.reservedPrefix + "presence"

    /// Whether the user must authenticate for each read.
    public internal(set) var requiresPresence: Bool {
        get { !attributes.isEmpty && attributes[Self.presenceAttribute] != nil }
        set { attributes[Self.presenceAttribute] = newValue ? "required" : nil }
    }

    /// What sort of secret it is.
    public var kind: SecretKind { attributes[SecretKind.attribute].map(SecretKind.init) ?? .genericPassword }
}
