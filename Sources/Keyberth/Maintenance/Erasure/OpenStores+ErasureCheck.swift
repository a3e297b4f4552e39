extension OpenStores {
    /// Whoever tidies away one side of a migration does not mean to lose the other.
    func checkErasureSparesStoreInUse() async throws {
        guard let recorded = try? await backendRecord.read() else { return }
        let isOtherStore: Bool = !recorded.namesSameStore(as: context.settings)
        let hasOtherKey: Bool =
            recorded.isCurrentForm && recorded.settings.changesOnlyKey(to: RecordedSettings(context.settings).settings)
        guard isOtherStore || hasOtherKey else { return }
        // A journal can open without the key.
        if !isOtherStore,
            let slot = try? await (storage.store as? any KeySlotStore)?.keySlots().first(where: { !$0.isRecoveryCode }),
            slot.source == recorded.settings.key ?? "file", slot.source != context.settings.location.key ?? "file"
        {
            throw refusal(.configuration, after: "The store is under the key \(Text.quoted(slot.source)).")
        }
        let fence: MigrationFence.State? = try await refusingOnFailure { try await storage.fence.state() }
        if case .moved(let backend) = fence {
            throw refusal(.migrated, after: "The data has moved to the backend \(Text.quoted(backend)).")
        }
        guard isOtherStore else { return }
        // An empty one is what an edit of the configuration names. The former store is then meant too.
        let wasUsed: Bool = try await refusingOnFailure { try await StoreContents(of: self).wasUsed }
        guard wasUsed || fence == .incoming else { return }
        do { _ = try await conflictingBackend() } catch let error as StoreError {
            throw refusal(error.code, after: "This store holds data of the app's, and so may another.")
        }
        // A whole copy passes for another spelling, and this machine's files belong to the original.
        switch try await formerStore(recorded, withGroups: false) {
        case .empty, .migrated: return
        case .occupied, .locked, .silent:
            throw refusal(
                .configuration, after: "This store may be a copy. If it is the one in use, run `keyberth status` first."
            )
        }
    }

    /// A store that has been retired is often damaged, or lacks its key or its server.
    private func refusingOnFailure<Value>(_ look: () async throws -> Value) async throws -> Value {
        do { return try await look() } catch let error as StoreError { throw refusal(error.code, after: error.message) }
    }

    private func refusal(_ code: StoreError.Code, after cause: String) -> StoreError {
        StoreError(
            code,
            "\(cause) Nothing was erased, because \(backendRecord.path) names another store or key as the one in use. "
                + "To erase all of the app's data, begin with the configuration of that one.")
    }
}
