public import Keyberth

extension StoreConfiguration {
    /// The context that a backend with these settings would get, for a library that is opened without `Stores`.
    /// A shared `accessGroup` must be listed in the configuration.
    public func context(for settings: BackendSettings, accessGroup: String? = nil) throws -> BackendContext {
        try BackendContext(self, settings: settings, plugins: [], sharedGroup: try accessGroup.flatMap(sharedGroup))
    }
}
