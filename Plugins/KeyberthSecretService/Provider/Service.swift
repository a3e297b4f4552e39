#if SecretService
import Keyberth
import KeyberthBus

/// The names that the Secret Service specification fixes.
enum Service {
    static let busName: String = "org.freedesktop.secrets"
    static let path: String = "/org/freedesktop/secrets"
    /// The path that stands for no object.
    static let nothing: String = "/"

    static let interface: String = "org.freedesktop.Secret.Service"
    static let collection: String = "org.freedesktop.Secret.Collection"
    static let item: String = "org.freedesktop.Secret.Item"
    static let prompt: String = "org.freedesktop.Secret.Prompt"

    /// Its answer is the path of the default collection, or ``nothing``.
    static let askForDefault: BusCall = BusCall(path, interface, "ReadAlias", .string("default"))
}

extension [String: String] {
    /// The XDG base folder that this environment names, if any.
    func baseFolder(_ variable: String, orUnderHome fallback: String) -> String? {
        [self[variable], self["HOME"].map { "\($0)/\(fallback)" }].compactMap { $0 }.first { $0.hasPrefix("/") }
    }
}

extension BusError {
    /// Whether the object is gone. On KeePassXC that also happens to every item when its database is locked.
    var isObjectGone: Bool { ["NoSuchObject", "UnknownObject", "UnknownMethod", "UnknownInterface"].contains(name) }
}

extension StoreError {
    private static let otherBackend: String = "or set sessions.backend to \"vault\"."

    static let keyringLocked: StoreError = StoreError(
        .locked, "The keyring is locked. Unlock it in your desktop, or with `keyberth unlock --prompt`.")
    static let declined: StoreError = StoreError(
        .system, "The Secret Service declined the change. Allow it in its dialog or its settings.")
    static let noProvider: StoreError = StoreError(
        .unreachable,
        "No Secret Service is on the session bus. Start one, such as gnome-keyring, KWallet or KeePassXC, \(otherBackend)"
            + sandboxAdvice
    )
    static let noDefaultCollection: StoreError = StoreError(
        .unreachable,
        "The Secret Service has no default collection. Make a keyring the default in its manager "
            + "(in KeePassXC, open a database and expose a group), \(otherBackend)")

    private static let sandboxAdvice: String = AppSandbox.advice(
        toReach: Service.busName, onSystemBus: false, snapInterface: "password-manager-service")

    static func noBus(_ cause: String) -> StoreError {
        StoreError(
            .unreachable,
            "There is no session bus: \(cause). Run this in a desktop session, \(otherBackend)" + sandboxAdvice)
    }

    /// Whether the keyring is locked, away or slow, so that the same call may work later.
    var isTemporary: Bool { UnavailableReason(self) != nil }
}
#endif
