#if SecretService
import Keyberth

extension KeyringStore: EncodingStore {
    func encodes(_ value: Secret) -> Bool { !ValueEncoding.isPlain(value) }
}
#endif
