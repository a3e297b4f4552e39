#if Sodium
import Keyberth
import KeyberthSystem

/// The key source `secret-service`. Each key gets a random name, so that no two stores share one.
struct KeyringKeyProvider: KeyProvider {
    let name: String = "secret-service"
    let store: any SecretStore

    init(_ context: BackendContext) async throws { store = try await context.openKeyHolder(named: name) }

    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) {
        let handle: String = "\(Hex.encode(Sodium.randomBytes(8)))-\(Self.place(of: context))"
        return (try await item(handle).make(), handle)
    }

    func key(for handle: String, in context: BackendContext) async throws -> Secret { try await item(handle).read() }

    /// A copy of a vault has the same key, which only the original takes along. Release 1.0.0 noted no place.
    func removeKey(for handle: String, in context: BackendContext) async throws {
        guard handle.split(separator: "-").dropFirst().allSatisfy({ $0 == Self.place(of: context) }) else { return }
        try await item(handle).erase()
    }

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

    private static func place(of context: BackendContext) -> String {
        let folder: String = (try? Folder.resolveAsFarAsItExists(context.dataFolder)) ?? context.dataFolder
        return String(stableHash(folder), radix: 16)
    }

    private func item(_ handle: String) -> HeldKey { HeldKey(labelled: "\(name):\(handle)", in: store) }
}
#endif
