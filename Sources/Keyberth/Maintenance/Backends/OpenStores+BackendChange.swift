/// What to do with the record, after a change of settings that leaves nothing behind.
enum BackendChange {
    /// The configured store holds the data.
    case adopt
    /// No store holds any.
    case forget
    /// None has held any yet.
    case begin
}

extension OpenStores {
    /// Throws if the configuration names another store than the one that holds the data.
    func checkBackend() async throws {
        switch try await conflictingBackend() {
        case nil: return
        case .forget: try await backendRecord.forget()
        case .begin: try? await backendRecord.noteBlank()
        // If the folder cannot be written, the next opening comes to the same answer.
        case .adopt: try? await backendRecord.write()
        }
    }

    /// Nil if the record needs no change. Throws if going on with the configured store would leave data behind.
    func conflictingBackend() async throws -> BackendChange? {
        guard let recorded = try await backendRecord.read() else { return try await checkUnrecordedBackends() }
        if recorded.namesSameStore(as: configuration.sessions) {
            let isKeyChanging: Bool =
                configuration.sessions.previousKeyFile != nil && recorded != RecordedSettings(configuration.sessions)
            return recorded.isCurrentForm && !isKeyChanging ? nil : .adopt
        }
        // After a migration, the old configuration is told where its data went.
        if case .moved = try? await storage.fence.state() { try await storage.fence.checkReadable() }
        let old: StoreContents? = try await contents(of: recorded)
        if case .moved = old?.fence, await isUnmade {
            throw backendRecord.mismatch(with: recorded, "has moved its data elsewhere, as to another machine")
        }
        if let old, hasMovedHere(old) { return try await adoptUnlessIncoming() }
        if let old, old.claim == nil { return .forget }
        let refusal: StoreError = backendRecord.mismatch(with: recorded, old?.claim ?? Self.unknownClaim)
        guard recorded.settings.backend == configuration.sessions.location.backend else { throw refusal }
        // Other apps fill a shared group, and lock it. So neither its items nor its errors speak for the app's own store.
        if !groups.isEmpty {
            let oldOwn: StoreContents? = try await contents(of: recorded, withGroups: false)
            guard let own = try await contentsUnlessShut(withGroups: false) else { return nil }
            // The app may keep nothing but shared items. A database that it has used elsewhere has thrown by now.
            let knowsItsPlace: Bool =
                recorded.isCurrentForm && BuiltInBackend(named: recorded.settings.backend) != nil
            guard (try? await oldOwn?.matches(own)) ?? (own.wasUsed || knowsItsPlace) else { throw refusal }
        }
        guard let new = try await contentsUnlessShut(withGroups: true) else { return nil }
        // The old address may be gone, or its password. A store that has the app's data is then taken for it.
        guard (try? await old?.matches(new)) ?? new.wasUsed else { throw refusal }
        return try await adoptUnlessIncoming()
    }

    /// Nil for a store that must open in order to be unlocked or recovered. Until then it calls nothing missing.
    private func contentsUnlessShut(withGroups: Bool) async throws -> StoreContents? {
        do { return try await StoreContents(of: self, withGroups: withGroups) } catch let error as StoreError {
            if UnavailableReason(error)?.needsUnlock == true { return nil }
            guard [.wrongKey, .keyUnavailable, .configuration].contains(error.code),
                (try? await (storage.store as? any KeySlotStore)?.keySlots())?.contains(where: \.isRecoveryCode) == true
            else { throw error }
            return nil
        }
    }

    /// The store that was in use before the configured one, if there is any sign of one.
    func formerBackend() async throws -> RecordedSettings? {
        if let recorded = try await backendRecord.read() {
            return recorded.namesSameStore(as: configuration.sessions) ? nil : recorded
        }
        if let own = try await unrecordedBackendWithData(withGroups: false) { return own.settings }
        return groups.isEmpty ? nil : try await unrecordedBackendWithData(withGroups: true)?.settings
    }

    static let unknownClaim: String = "cannot be consulted and may hold sessions or items"

    func adoptUnlessIncoming() async throws -> BackendChange {
        if case .incoming = try? await storage.fence.state() { try await storage.fence.checkReadable() }
        return .adopt
    }

    /// A migration leaves behind what the target cannot hold, and shared groups. It may have run on another machine.
    func hasMovedHere(_ old: StoreContents) -> Bool {
        old.fence == .moved(to: configuration.sessions.location.backend)
    }

    /// Whether the store is known not to exist. A migration makes its target, so none has come here.
    var isUnmade: Bool {
        get async {
            if context.settings.location.backend == BuiltInBackend.keyring.name { return !context.wasKeyringWritten() }
            return (try? await (storage.store as? any KeySlotStore)?.keySlots())?.isEmpty == true
        }
    }

    /// Nil if the store cannot be consulted.
    func contents(of recorded: RecordedSettings, withGroups: Bool = true) async throws -> StoreContents? {
        guard let settings = recorded.completed(from: configuration.sessions) else { return nil }
        do {
            return try await StoreContents(settings, for: self, withGroups: withGroups)
        } catch {
            try Task.checkCancellation()
            return nil
        }
    }
}
