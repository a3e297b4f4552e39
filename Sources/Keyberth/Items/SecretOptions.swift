#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// How to store a secret item. What is not given stays as the item has it, and for a new item comes from the
/// configuration and the backend. Nil, an empty ``attributes`` and false count as not given.
public struct SecretOptions: Hashable, Sendable {
    /// Some of the options, by name.
    public struct Fields: OptionSet, Hashable, Sendable {
        /// One bit for each option.
        public let rawValue: Int

        /// Makes a set from its bits.
        public init(rawValue: Int) { self.rawValue = rawValue }

        /// The protection class.
        public static let protection: Fields = Fields(rawValue: 1)
        /// Whether the secret stays on this device.
        public static let thisDeviceOnly: Fields = Fields(rawValue: 2)
        /// Whether the secret needs a store with a passphrase.
        public static let requiresPassphrase: Fields = Fields(rawValue: 4)
        /// The kind.
        public static let kind: Fields = Fields(rawValue: 8)
        /// The label.
        public static let label: Fields = Fields(rawValue: 16)
        /// The attributes, apart from the kind.
        public static let attributes: Fields = Fields(rawValue: 32)
        /// The expiry.
        public static let expiresAt: Fields = Fields(rawValue: 64)
        /// Whether the user must authenticate for each read.
        public static let requiresPresence: Fields = Fields(rawValue: 128)
        /// Every option.
        public static let all: Fields = [
            .protection, .thisDeviceOnly, .requiresPassphrase, .kind, .label, .attributes, .expiresAt,
            .requiresPresence,
        ]
    }

    /// When the secret can be read and written.
    public var protection: Protection?
    /// Whether the secret stays on this device. The default is true in local stores.
    public var thisDeviceOnly: Bool?
    /// Whether a store without a passphrase must refuse the secret.
    public var requiresPassphrase: Bool
    /// Whether the user must authenticate for each read, which takes ``SecretItems/read(_:allowingPrompt:)->ReadOutcome<StoredSecret>``.
    public var requiresPresence: Bool = false
    /// What sort of secret it is.
    public var kind: SecretKind?
    /// A name for people.
    public var label: String?
    /// Text to find the secret by. A keyring does not keep it secret. Any that are given replace all the item has.
    public var attributes: [String: String]
    /// When the item becomes missing. The next save under its id then makes a new item.
    public var expiresAt: Date?
    /// The options that, if they are not given, go back to what a new item gets.
    public var resets: Fields = []

    /// Makes options.
    public init(
        protection: Protection? = nil, thisDeviceOnly: Bool? = nil, requiresPassphrase: Bool = false,
        kind: SecretKind? = nil, label: String? = nil, attributes: [String: String] = [:]
    ) {
        self.protection = protection
        self.thisDeviceOnly = thisDeviceOnly
        self.requiresPassphrase = requiresPassphrase
        self.kind = kind
        self.label = label
        self.attributes = attributes
    }

    /// Makes options that give only an expiry.
    public init(expiresAt: Date?) {
        self.init()
        self.expiresAt = expiresAt
    }

    /// Makes options that give only whether the user must authenticate for each read.
    public init(requiresPresence: Bool) {
        self.init()
        self.requiresPresence = requiresPresence
    }

    /// What an existing item keeps.
    var kept: Fields {
        var kept: Fields = Fields.all.subtracting(resets)
        if protection != nil { kept.remove(.protection) }
        if thisDeviceOnly != nil { kept.remove(.thisDeviceOnly) }
        if requiresPassphrase { kept.remove(.requiresPassphrase) }
        if kind != nil || attributes[SecretKind.attribute] != nil { kept.remove(.kind) }
        if label != nil { kept.remove(.label) }
        if expiresAt != nil || attributes[SecretDetails.expiryAttribute] != nil { kept.remove(.expiresAt) }
        if requiresPresence || attributes[SecretDetails.presenceAttribute] != nil { kept.remove(.requiresPresence) }
        let own: [String] = [SecretKind.attribute, SecretDetails.expiryAttribute, SecretDetails.presenceAttribute]
        if !attributes.keys.allSatisfy(own.contains) { kept.remove(.attributes) }
        return kept
    }

    /// The details of a new item.
    func details(over defaults: SecretDetails) throws -> SecretDetails {
        var details: SecretDetails = SecretDetails(
            protection: protection ?? defaults.protection, thisDeviceOnly: thisDeviceOnly ?? defaults.thisDeviceOnly)
        details.requiresPassphrase = requiresPassphrase
        details.label = try label.map { try Text.identifier($0, of: "label") }
        let size: Int = attributes.reduce(0) { $0 + $1.key.utf8.count + $1.value.utf8.count + 8 }
        try Limits.check(size, of: "set of attributes", against: Limits.attributes)
        for (name, value) in attributes {
            guard !value.utf8.contains(0) else {
                throw StoreError(.invalidInput, "The attribute \(Text.quoted(name)) holds a NUL character. Remove it.")
            }
            details.attributes[try Text.identifier(name, of: "attribute name")] = value
        }
        if let kind { details.attributes[SecretKind.attribute] = try Text.identifier(kind.description, of: "kind") }
        if requiresPresence { details.requiresPresence = true }
        if let expiresAt {
            guard !expiresAt.timeIntervalSince1970.isNaN else {
                throw StoreError(.invalidInput, "The item's expiry is not a number. Give a real date.")
            }
            // The very first instant marks what has ended for good.
            details.expiresAt = max(expiresAt, Date(timeIntervalSince1970: 86_400))
        }
        return details
    }
}
