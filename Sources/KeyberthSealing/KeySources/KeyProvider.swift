#if Sodium
public import Keyberth

/// A source of the key that opens a store, such as a key management service. The setting `key` picks one by its name.
///
/// A process asks for the key once, and again after each lock. Every call ends within `context.timeout`.
public protocol KeyProvider: Sendable {
    /// The name in configuration, in any letter case. It has no colon, and is not that of a built-in source.
    var name: String { get }

    /// Gives a new store its key of 32 bytes. The handle, which may be empty, is stored in the clear beside what the
    /// key protects. It can be the key's name, or the key itself in a wrapped form.
    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String)

    /// The key that was made with this handle, and never a new one. It throws `keyUnavailable` if the key is lost,
    /// and `unreachable`, `timedOut` or `locked` if it may be had later.
    func key(for handle: String, in context: BackendContext) async throws -> Secret

    /// Removes the key of a store that is erased, or that could not be made. By default it does nothing.
    func removeKey(for handle: String, in context: BackendContext) async throws
}

extension KeyProvider {
    /// Does nothing.
    public func removeKey(for handle: String, in context: BackendContext) async throws {}

    /// The provider's key, in locked memory.
    func checked(_ key: Secret) throws -> Secret {
        guard key.count == Sodium.keySize else {
            throw StoreError(
                .keyUnavailable,
                "The key source \(Text.quoted(name.lowercased())) gave \(key.count) bytes. A key must have 32.")
        }
        return Secret(keyFrom: [key])
    }
}
#endif
