#if SecretService
import KeyberthBus
import KeyberthPluginKit

/// The providers whose ways are known. Any other is treated with the most caution.
enum ProviderKind: String, Sendable {
    case gnomeKeyring = "gnome-keyring"
    case keePassXC = "keepassxc"
    case kWallet = "kwallet"
    case other

    /// Whether it stores what `SetSecret` is given. oo7-daemon 0.6 keeps it in memory only.
    var storesUpdates: Bool { self != .other }
    /// Whether a change is on disk when it is acknowledged. KWallet is told to save after each.
    var savesAtOnce: Bool { self == .gnomeKeyring || self == .kWallet }
    /// Whether every collection is always listed, and can be searched while it is locked. KeePassXC lists only the
    /// databases that have a tab, and a search in a locked one shows a dialog.
    var showsClosedCollections: Bool { self == .gnomeKeyring || self == .kWallet }

    /// Tells a provider by the other name that its connection owns. For KWallet, also gives its own interface's path.
    static func of(_ owner: String, on connection: BusConnection, until deadline: Deadline) async throws
        -> (kind: ProviderKind, walletPath: String?)
    {
        let signs: [(name: String, kind: ProviderKind, walletPath: String?)] = [
            ("org.gnome.keyring", .gnomeKeyring, nil),
            ("org.keepassxc.KeePassXC.MainWindow", .keePassXC, nil),
            ("org.kde.kwalletd5", .kWallet, "/modules/kwalletd5"),
            ("org.kde.kwalletd6", .kWallet, "/modules/kwalletd6"),
            ("org.kde.ksecretd", .kWallet, "/ksecretd"),
        ]
        for sign in signs where try await connection.owner(of: sign.name, until: deadline) == owner {
            return (sign.kind, sign.walletPath)
        }
        return (.other, nil)
    }
}
#endif
