#if Vault
public import Keyberth
import KeyberthSealing

extension StorePlugin {
    /// The backend `vault`: records sealed one by one in an SQLite file, with the protection classes enforced by keys.
    public static let vault: StorePlugin = StorePlugin(name: "vault", isShared: false) { context in
        try context.settings.checkOptions(known: [])
        return VaultStorage(context)
    }
}
#endif
