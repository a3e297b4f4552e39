extension OpenStores {
    /// Throws unless the configured store is the recorded one by another address, or has taken its place.
    /// Both are of one backend. Nil leaves the record as it is, and lets this process go on.
    func compare(with former: FormerStore, _ recorded: RecordedSettings, passphrase: Secret?) async throws
        -> BackendChange?
    {
        let refusal: StoreError = backendRecord.mismatch(with: recorded, former.claim)
        let own: StoreContents
        do { own = try await StoreContents(of: self, withGroups: false) } catch let error as StoreError {
            guard await isShut(by: error) else { throw error }
            return .postpone(error)
        }
        var old: (own: StoreContents?, all: StoreContents?)
        switch former {
        case .occupied(let own, let all):
            old = (own, all)
        case .locked:
            // It is not gone, and it has other keys, unless an unlock has come between the two listings.
            if try await consult(recorded, withGroups: false, passphrase: passphrase).isLocked { throw refusal }
            return try await conflictingBackend(passphrase: passphrase)
        case .silent, .empty, .migrated:
            break
        }
        let isPlausible: Bool = await mayHaveReplaced(recorded, holding: own)
        guard (try? await old.own?.matches(own)) ?? isPlausible else { throw refusal }
        if groups.isEmpty { return try await adoptUnlessIncoming() }
        let all: StoreContents
        do { all = try await StoreContents(of: self) } catch let error as StoreError {
            guard await isShut(by: error) else { throw error }
            return nil
        }
        guard (try? await old.all?.matches(all)) ?? all.wasUsed else { throw refusal }
        return try await adoptUnlessIncoming()
    }

    /// The old address may be gone, or its password. A store that has the app's data is then taken for it.
    private func mayHaveReplaced(_ recorded: RecordedSettings, holding own: StoreContents) async -> Bool {
        if own.wasUsed { return true }
        // The app may keep nothing but shared items. A database that lacks a store it has used has thrown by now.
        guard !groups.isEmpty, recorded.isCurrentForm, BuiltInBackend(named: recorded.settings.backend) != nil else {
            return false
        }
        return await isUnmade
    }

    /// Whether an unlock or a recovery may mend the error. The stores must open for either.
    private func isShut(by error: StoreError) async -> Bool {
        if UnavailableReason(error)?.needsUnlock == true { return true }
        guard [.wrongKey, .keyUnavailable, .configuration].contains(error.code) else { return false }
        return (try? await (storage.store as? any KeySlotStore)?.keySlots())?.contains(where: \.isRecoveryCode) == true
    }
}
