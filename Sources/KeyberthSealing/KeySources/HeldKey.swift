#if Sodium
import Keyberth

/// A slot's key, as an item in the keyring.
///
/// KeePassXC acknowledges a write before it saves it, and cannot be told to save. So a new key is also kept in the
/// kernel keyring until a later run of the provider shows that it has it. That copy opens nothing by itself: it is
/// only ever written back to an open keyring that has lost the key.
struct HeldKey: Sendable {
    /// How long a provider is given to save a key of which no copy can be kept.
    private static let timeToSave: Duration = .seconds(3)
    private static let gone: String =
        "The key is gone from the keyring. Restore the keyring: no new key can take its place."

    private let store: any SecretStore
    private let id: SecretID
    private let unsaved: KernelKey

    init(labelled label: String, in store: any SecretStore) {
        self.store = store
        id = SecretID(reserved: "store-key", account: label)
        unsaved = KernelKey("keyberth:unsaved-key:\(label)")
    }

    private var holder: (any KeyHoldingStore)? { store as? any KeyHoldingStore }

    func read() async throws -> Secret {
        let copy: (keys: Secret, locks: UInt64)? = unsaved.keys(of: 0)
        // The run is asked for first, so that a restart in between cannot pass for proof that the key was saved.
        let isLaterRun: Bool = copy == nil ? false : try await holder?.unsavedRun() != copy?.locks
        var fate: String = "The key in the keyring was altered, or never saved. Restore the keyring from a backup."
        do {
            let stored: StoredSecret? = try await store.read(id).get()
            if let stored, stored.value.count == Sodium.keySize {
                if isLaterRun { try? unsaved.remove() }
                return Secret(keyFrom: [stored.value])
            }
            if stored == nil { fate = Self.gone }
        } catch let error as StoreError where error.code == .unreachable {
            let isReclaimed: Bool = copy == nil ? false : try await holder?.reclaim() == true
            if !isReclaimed {
                throw (try? await holder?.isLostForGood()) == true ? StoreError(.keyUnavailable, Self.gone) : error
            }
        } catch let error as StoreError where error.code == .damaged {
            // It is reported below, as a key that cannot be had.
        }
        guard let key = copy?.keys else { throw StoreError(.keyUnavailable, fate) }
        try await write(key)
        return Secret(keyFrom: [key])
    }

    func make() async throws -> Secret {
        let key: Secret = Sodium.randomKey()
        do { try await write(key) } catch let error as StoreError where error.code == .unreachable {
            // A keyring that was made anew is what a recovery is for.
            guard try await holder?.reclaim() == true else { throw error }
            try await write(key)
        }
        return key
    }

    /// A keyring that was deleted has taken the key along.
    func erase() async throws {
        try unsaved.remove()
        if try await holder?.isLostForGood() != true { try await store.remove(id, expecting: nil) }
    }

    private func write(_ key: Secret) async throws {
        let details: SecretDetails = SecretDetails(protection: .afterFirstUnlock, thisDeviceOnly: false)
        try await store.write(key, to: id, details: details, expecting: nil)
        guard let run = try await holder?.unsavedRun() else { return }
        if !unsaved.store([(0, key)], locks: run) { try await Task.sleep(for: Self.timeToSave) }
    }
}
#endif
