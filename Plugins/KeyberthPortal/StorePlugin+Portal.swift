#if SecretService
public import Keyberth
import KeyberthSealing

extension StorePlugin {
    /// The key source `portal`: the secret that the desktop keeps for a Flatpak or a snap. It is refused outside one.
    ///
    /// If the desktop's keyring is locked, the portal shows its dialog when a process first uses the store.
    public static let portal: StorePlugin = StorePlugin(keyProvider: PortalKeyProvider())
}
#endif
