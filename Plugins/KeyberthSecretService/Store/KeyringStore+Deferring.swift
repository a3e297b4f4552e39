#if SecretService
import Keyberth

/// A closed keyring shows no item, so what a waiting write keeps of the old one is settled when it is stored.
extension KeyringStore: DeferringStore {}
#endif
