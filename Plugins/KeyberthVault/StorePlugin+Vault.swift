#if Vault
public import Keyberth
import KeyberthSealing

extension StorePlugin {
    /// The backend `vault`: records sealed one by one in an SQLite file, with the protection classes enforced by keys.
    public static let vault: StorePlugin = StorePlugin(name: "vault") { context in
        try context.settings.checkOptions(known: [])
        let storage: VaultStorage = VaultStorage(context)
        return try await SealedStore(storage: storage, context: context, isShared: false)
    }
}
#endif
