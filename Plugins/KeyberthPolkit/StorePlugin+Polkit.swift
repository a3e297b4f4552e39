#if SecretService
public import Keyberth

extension StorePlugin {
    /// Has polkit authenticate the user, by password or fingerprint, for items that require presence.
    ///
    /// It needs `org.keyberth.policy` among polkit's actions, and waits two minutes for the user. polkit asks root nothing.
    public static let polkit: StorePlugin = .presenceCheck(named: "polkit", authenticate: Polkit.authenticate)
}
#endif
