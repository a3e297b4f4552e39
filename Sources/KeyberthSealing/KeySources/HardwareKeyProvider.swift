#if Sodium
public import Keyberth

/// A key source whose keys only one device can give back, such as a TPM. It cannot serve a shared store.
///
/// The vault takes its device key from it too, so a copy of the files shows nothing, not even names. The key that
/// needs no PIN is asked for once after a boot or a full lock, and then waits in the user's kernel keyring.
public protocol HardwareKeyProvider: KeyProvider {
    /// Which device is used, for messages, such as "the TPM at /dev/tpmrm0". What one gave is not used for another.
    func device(in context: BackendContext) -> String

    /// Makes a key of 32 bytes that the device gives back only for this PIN, which is stretched to 32 bytes already.
    func makeKey(pin: Secret, in context: BackendContext) async throws -> (key: Secret, handle: String)

    /// The key that was made with this handle. It throws `wrongKey` for another PIN, `locked` while the device takes
    /// no more guesses, and otherwise what ``KeyProvider/key(for:in:)`` does.
    func key(for handle: String, pin: Secret, in context: BackendContext) async throws -> Secret
}
#endif
