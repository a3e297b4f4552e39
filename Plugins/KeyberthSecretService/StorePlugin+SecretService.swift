#if SecretService
public import Keyberth

extension StorePlugin {
    /// The backend `secret-service`: a collection of the desktop's keyring, such as GNOME Keyring, KWallet or
    /// KeePassXC. It connects at the first call, to the session bus that the configuration's environment names.
    public static let secretService: StorePlugin = StorePlugin(name: "secret-service") { context in
        try context.settings.checkOptions(known: [])
        return KeyringStore(context)
    }
}
#endif
