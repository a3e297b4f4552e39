#if Sodium
public import Keyberth

extension StorePlugin {
    /// An encrypted backend on a table of rows, with protection classes, every key source, a journal and rekey.
    ///
    /// - Parameters:
    ///   - name: The backend's name in configuration.
    ///   - isShared: Whether several machines use one storage. They must then be given one key, and no item can be kept
    ///     to a device. Otherwise the storage is taken to be in the context's data folder.
    ///   - open: Checks the settings, and leaves connecting to the first call.
    public init(
        name: String, isShared: Bool, storage open: @escaping @Sendable (BackendContext) throws -> any SealedStorage
    ) {
        self.init(name: name) { try await SealedStore(storage: open($0), context: $0, isShared: isShared) }
        self.isShared = isShared
    }

    /// A key source for every encrypted backend. Pass it along with the other plugins.
    public init(keyProvider: any KeyProvider) {
        self.init(name: keyProvider.name) { _ in
            throw StoreError(.configuration, "\(Text.quoted(keyProvider.name)) is a key source, and no backend.")
        }
        self.keyProvider = keyProvider
    }
}
#endif
