extension Stores {
    /// Throws if the configuration names another backend than the one that holds the data.
    func checkBackend() async throws {
        if try await conflictingBackend() != nil { try await backendRecord.forget() }
    }

    /// The recorded backend, if it is another one. Throws if leaving it would leave sessions behind.
    func conflictingBackend() async throws -> BackendSettings? {
        guard let other = try await backendRecord.other() else { return nil }
        // After a migration, the old configuration is told where its data went.
        if case .moved = try? await ledger.fence.state() { try await ledger.fence.checkReadable() }
        let entries: [AccountID: JournalEntry]
        let records: [SecretID]
        do {
            let old: BackendContext = try BackendContext(configuration, settings: other, plugins: plugins)
            let store: any SecretStore = try await old.openSecretStore(at: "The record")
            entries = try await old.journal(of: store).entries(onlyWithPendingWork: false)
            // This finds sessions whose entries are lost. The journal alone must do while the store is locked.
            records = ((try? await store.list(service: nil, account: nil)) ?? []).map(\.id)
        } catch is StoreError {
            throw backendRecord.mismatch(with: other, "cannot be consulted and may hold sessions")
        }
        let ended: Set<Generation> = Set(entries.values.flatMap(\.leftovers).map(\.generation))
        guard entries.values.allSatisfy({ $0.current == nil && !$0.isDamaged }),
            records.compactMap(\.generation).allSatisfy(ended.contains)
        else {
            throw backendRecord.mismatch(with: other, "holds sessions")
        }
        // Without its mark, an import could bring an exported session back.
        guard
            !entries.values.contains(where: { $0.isExported || $0.leftovers.contains { $0.work.contains(.revocation) } }
            )
        else {
            throw backendRecord.mismatch(with: other, "holds sign-outs that must not be forgotten")
        }
        return other
    }
}
