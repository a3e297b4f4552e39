extension OpenStores {
    /// The migration between two configurations of one store that differ in their key. Returns nil if it has no keys.
    func takeOverKeys(from old: OpenStores, options: MigrationOptions) async throws -> MigrationReport? {
        guard let store = storage.store as? any KeySourceChangingStore else { return nil }
        guard groups.isEmpty, old.groups.isEmpty else {
            throw StoreError(
                .unsupported,
                "Shared access groups take the app's key source, and other apps depend on theirs. Leave the groups first."
            )
        }
        let movesSnapshotKey: Bool = old.snapshotLocation.changesOnlyKey(to: snapshotLocation)
        guard movesSnapshotKey || old.snapshotLocation == snapshotLocation else {
            throw StoreError(
                .configuration,
                "A change of key moves no snapshots, so nothing was changed. Leave their backend as it is in the new configuration."
            )
        }
        if let passphrase = options.sourcePassphrase, let locked = old.storage.store as? any PassphraseStore,
            locked.usesPassphrase, (try? await locked.lockState()) != .unlocked
        {
            // Its journal may need the passphrase. A wrong one, or a run that has changed the key, shows below.
            do { try await locked.unlock(UnlockRequest(passphrase: passphrase, reach: .thisProcess)) } catch {
                // A device counts wrong PINs, so it is not given this one again.
                if locked.acceptsPIN, (error as? StoreError)?.code == .wrongKey { throw error }
            }
        }
        // The old key opens nothing if an earlier run has changed it.
        if case .moved = try? await old.storage.fence.state() { try await old.storage.fence.checkReadable() }
        let rekeyed: RekeyReport? = try await changeKey(
            of: store, from: old, passphrase: options.targetPassphrase, progress: { _ in },
            takeOver: { try await store.takeOver(from: old.storage.store, options: options) })
        guard rekeyed != nil else { return nil }
        if movesSnapshotKey, let separate = separateSnapshotStore as? any KeySourceChangingStore,
            let former = old.separateSnapshotStore, try await separate.takeOver(from: former, options: options)
        {
            _ = try await separate.finishMove(passphrase: options.targetPassphrase) { _ in }
        }
        try await backendRecord.write()
        var report: MigrationReport = MigrationReport()
        (_, report.sessions, report.items) = try await storage.inventory.count()
        return report
    }
}

extension BackendSettings {
    /// Whether `other` names the same store, and another key for it.
    package func changesOnlyKey(to other: BackendSettings) -> Bool {
        let keys: [[String?]] = [location, other.location].map { [$0.key ?? "file", $0.keyFile, $0.credential] }
        let hasSameURL: Bool = url == other.url || BuiltInBackend(named: location.backend)?.hasURL == false
        return location.backend == other.location.backend && hasSameURL && keys[0] != keys[1]
            && !differsInSchema(from: other)
    }
}
