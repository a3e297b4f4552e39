#if Sodium
public import Keyberth

extension Stores {
    /// Writes the app's portable sessions, items and file keys to one file, encrypted under `passphrase`.
    ///
    /// The file appears whole or not at all, and replaces nothing but an earlier export. What is kept to this device
    /// is left out and counted. If anything else is locked, it throws. Snapshots, preferences, protected files and
    /// shared access groups are not in it.
    @discardableResult
    public func exportBackup(
        to path: String, passphrase: Secret, progress: @Sendable (WorkProgress) -> Void = { _ in }
    ) async throws -> ExportReport {
        try await exportBackup(to: path, passphrase: passphrase, options: ExportOptions(), progress: progress)
    }

    /// The same, with what is kept to this device or requires presence if `options` allow it.
    @discardableResult
    public func exportBackup(
        to path: String, passphrase: Secret, options: ExportOptions,
        progress: @Sendable (WorkProgress) -> Void = { _ in }
    ) async throws -> ExportReport {
        try await Export(of: self, options: options).write(to: path, passphrase: passphrase, progress: progress)
    }
}
#endif
