/// How a backend enforces a setting. Later releases may add levels.
public struct Enforcement: Hashable, Sendable, CustomStringConvertible {
    /// The level in words.
    public let description: String

    /// Without the key, the data cannot be read.
    public static let cryptographic: Enforcement = Enforcement(description: "cryptographic")
    /// Another program, such as the keyring daemon, enforces it.
    public static let provider: Enforcement = Enforcement(description: "by the provider")
    /// Keyberth obeys it, but a program that reads the files itself need not.
    public static let advisory: Enforcement = Enforcement(description: "advisory")
    /// The backend refuses the setting.
    public static let unsupported: Enforcement = Enforcement(description: "unsupported")
}

/// What a backend enforces, setting by setting.
public struct Capabilities: Hashable, Sendable {
    private var classes: [Protection: Enforcement]
    /// How an item is kept to this device.
    public var thisDeviceOnly: Enforcement = .unsupported
    /// How an item is kept behind a passphrase.
    public var requiresPassphrase: Enforcement = .unsupported
    /// How an item is kept from being read without the user. ``SecretItems`` does the asking, so a backend need only
    /// keep the item's attributes, and store it so that release 1.0.0 cannot read it.
    public var requiresPresence: Enforcement = .unsupported
    /// How access groups are kept apart.
    public var accessGroups: Enforcement = .advisory

    /// Classes that are left out are unsupported.
    public init(protection: [Protection: Enforcement]) { classes = protection.filter { $0.value != .unsupported } }

    /// How a protection class is enforced.
    public subscript(protection: Protection) -> Enforcement {
        get { classes[protection] ?? .unsupported }
        set { classes[protection] = newValue == .unsupported ? nil : newValue }
    }

    /// Throws ``StoreError/Code/unsupported`` if `details` asks for more than the backend gives.
    /// A backend calls this before each write.
    public func check(_ details: SecretDetails) throws {
        if self[details.protection] == .unsupported {
            let offered: String = Protection.all.filter { self[$0] != .unsupported }.map(\.description)
                .joined(separator: ", ")
            throw StoreError(
                .unsupported, "This backend cannot give the protection class \(details.protection). It has \(offered).")
        }
        if details.thisDeviceOnly, thisDeviceOnly == .unsupported {
            throw StoreError(.unsupported, "This backend cannot keep an item to this device only. Make it portable.")
        }
        if details.requiresPassphrase, requiresPassphrase == .unsupported {
            throw StoreError(
                .unsupported, "The item requires a passphrase, and this store has none. Use the key \"passphrase\".")
        }
        if details.requiresPresence, requiresPresence == .unsupported {
            throw StoreError(.unsupported, "This backend cannot hold an item that requires presence.")
        }
        if details.requiresPassphrase, details.protection == .always {
            throw StoreError(
                .unsupported, "An item of the class always is read without the passphrase, so it cannot require one.")
        }
    }
}
