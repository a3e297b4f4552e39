#if Sodium
import Keyberth

/// The key source `secret-service`. Each key gets a random name, so that no two stores share one.
struct KeyringKeyProvider: KeyProvider {
    let name: String = "secret-service"
    let store: any SecretStore

    init(_ context: BackendContext) async throws { store = try await context.openKeyHolder(named: name) }

    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) {
        let handle: String = Hex.encode(Sodium.randomBytes(8))
        return (try await item(handle).make(), handle)
    }

    func key(for handle: String, in context: BackendContext) async throws -> Secret { try await item(handle).read() }

    func removeKey(for handle: String, in context: BackendContext) async throws { try await item(handle).erase() }

    /// Throws if the keyring may hold a key that cannot be removed now.
    func checkErasable() async throws {
        if try await (store as? any KeyHoldingStore)?.isLostForGood() == true { return }
        _ = try await store.list(service: nil, account: nil)
    }

    /// Removes what the keyring backend keeps beside the keys, unless another store of the app still has one there.
    func eraseIfUnused() async throws {
        guard let holder = store as? any KeyHoldingStore else { return }
        if try await !holder.isLostForGood(), try await !holder.list(service: nil, account: nil).isEmpty { return }
        try await holder.erase()
    }

    private func item(_ handle: String) -> HeldKey { HeldKey(labelled: "\(name):\(handle)", in: store) }
}
#endif
