#if SecretService
import CSodium
import FoundationEssentials
import Keyberth
import KeyberthBus
import KeyberthPluginKit
import KeyberthSealing

/// Derives a store's key from the app's one secret. The handle is a salt, and a check value that tells a new secret
/// from the old: the portal makes one without a word when its keyring has lost the first.
struct PortalKeyProvider: KeyProvider {
    let name: String = "portal"

    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) {
        let salt: [UInt8] = (0..<16).map { _ in .random(in: .min ... .max) }
        let (key, check): (Secret, [UInt8]) = Self.derive(from: try await secret(in: context), salt: salt)
        return (key, Data(salt + check).base64EncodedString())
    }

    func key(for handle: String, in context: BackendContext) async throws -> Secret {
        guard let bytes = Data(base64Encoded: handle).map(Array.init), bytes.count == 32 else {
            throw StoreError(.damaged, "The key slot of the portal is damaged. Restore a backup.")
        }
        let (key, check): (Secret, [UInt8]) = Self.derive(
            from: try await secret(in: context), salt: Array(bytes[..<16]))
        guard bytes[16...].elementsEqual(check) else {
            throw StoreError(
                .keyUnavailable,
                "The portal gives another secret than the store was made with: the desktop's keyring has lost it, or "
                    + "this is another app id or machine. Restore the keyring: no new key can take its place.")
        }
        return key
    }

    private func secret(in context: BackendContext) async throws -> Secret {
        guard AppSandbox.current != nil else {
            throw StoreError(
                .configuration,
                "The key source \"portal\" works only in a sandbox such as Flatpak, because all other programs are given "
                    + "one and the same secret. Outside, use the key \"secret-service\".")
        }
        return try await SecretPortal.retrieveSecret(in: context)
    }

    /// Two BLAKE2b hashes of the secret, keyed with the salt and a byte that sets them apart.
    private static func derive(from secret: Secret, salt: [UInt8]) -> (key: Secret, check: [UInt8]) {
        func hash(_ purpose: UInt8, size: Int) -> Secret {
            Secret(unsafeUninitializedCount: size, isKey: true) { digest in
                _ = secret.withUnsafeBytes { secret in
                    crypto_generichash(
                        digest.baseAddress.unsafelyUnwrapped, size, secret.baseAddress, UInt64(secret.count),
                        salt + [purpose], salt.count + 1)
                }
            }
        }

        _ = sodium_init()
        return (hash(1, size: 32), hash(2, size: 16).revealBytes())
    }
}
#endif
