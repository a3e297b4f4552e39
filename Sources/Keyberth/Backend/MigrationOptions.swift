/// What a migration is allowed and given.
public struct MigrationOptions: Sendable {
    /// Whether what is kept to this device may go to a shared database, where it becomes portable.
    public var includesDeviceOnly: Bool
    /// Opens a source that is behind a passphrase, for this process alone.
    public var sourcePassphrase: Secret?
    /// Opens a target that is behind a passphrase, or makes it if it does not exist yet.
    public var targetPassphrase: Secret?

    /// Makes options.
    public init(includesDeviceOnly: Bool = false, sourcePassphrase: Secret? = nil, targetPassphrase: Secret? = nil) {
        self.includesDeviceOnly = includesDeviceOnly
        self.sourcePassphrase = sourcePassphrase
        self.targetPassphrase = targetPassphrase
    }
}
