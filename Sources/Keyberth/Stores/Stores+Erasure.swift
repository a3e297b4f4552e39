import KeyberthSystem

extension Stores {
    /// Removes all of the app's sessions, items, snapshots, preferences, protected files and keys, as an uninstall
    /// would. On a shared database, that is for every replica. No token is revoked.
    ///
    /// It works on a store that is damaged or whose key is lost, and throws if a locked keyring may still hold items.
    /// Shared access groups stay. So do the configuration file, the files it names, the paths in `kept`, and whatever
    /// else Keyberth did not make, even inside the app's folders. After a failure or a kill, call it again.
    public static func erase(_ configuration: StoreConfiguration, plugins: [StorePlugin], keeping kept: [String] = [])
        async throws
    {
        _ = try await eraseAndReport(configuration, plugins: plugins, keeping: kept)
    }

    /// Does what ``erase(_:plugins:keeping:)`` does, and names what it left.
    public static func eraseAndReport(
        _ configuration: StoreConfiguration, plugins: [StorePlugin], keeping kept: [String] = []
    ) async throws -> ErasureReport {
        var own: StoreConfiguration = configuration
        own.accessGroups = []
        var erasure: Erasure = Erasure(
            try await OpenStores(own, plugins: plugins), sparing: kept + configuration.providedFiles)
        return try await erasure.run()
    }
}
