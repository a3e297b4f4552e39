import KeyberthSystem

/// What to do with the record, after a change of settings that leaves nothing behind.
enum BackendChange {
    /// The configured store holds the data.
    case adopt
    /// No store holds any.
    case forget
    /// None has held any yet.
    case begin
    /// The configured store cannot say until it is unlocked or recovered. Calls meanwhile get the error.
    case postpone(StoreError?)
}

extension OpenStores {
    /// Throws if the configuration names another store than the one that holds the data.
    func checkBackend() async throws {
        if case .waiting = try await settleBackend(passphrase: nil) { storage.fence.postponedCheck.set(settleBackend) }
    }

    @Sendable private func settleBackend(passphrase: Secret?) async throws -> PostponedCheck.Outcome {
        switch try await conflictingBackend(passphrase: passphrase) {
        case nil: break
        case .postpone(let obstacle): return .waiting(obstacle)
        case .forget: try await backendRecord.forget()
        case .begin: try? await backendRecord.noteBlank()
        // If the folder cannot be written, the next opening comes to the same answer.
        case .adopt: try? await backendRecord.write()
        }
        return .passed
    }

    /// Nil if the record needs no change. Throws if going on with the configured store would leave data behind.
    func conflictingBackend(passphrase: Secret? = nil) async throws -> BackendChange? {
        guard let recorded = try await backendRecord.read() else { return try await checkUnrecordedBackends() }
        if recorded.namesSameStore(as: configuration.sessions) {
            let isKeyChanging: Bool =
                configuration.sessions.previousKeyFile != nil && recorded != RecordedSettings(configuration.sessions)
            return recorded.isCurrentForm && !isKeyChanging ? nil : .adopt
        }
        // After a migration, the old configuration is told where its data went.
        if case .moved = try? await storage.fence.state() { try await storage.fence.checkReadable() }
        let former: FormerStore = try await formerStore(recorded, passphrase: passphrase)
        switch former {
        case .empty:
            return .forget
        case .migrated:
            guard try await mayBeTarget(of: recorded) else {
                throw backendRecord.mismatch(with: recorded, "has moved its data elsewhere, as to another machine")
            }
            return try await adoptUnlessIncoming()
        case .occupied, .locked, .silent:
            guard recorded.settings.backend == configuration.sessions.location.backend else {
                throw backendRecord.mismatch(with: recorded, former.claim)
            }
            return try await compare(with: former, recorded, passphrase: passphrase)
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

    func adoptUnlessIncoming() async throws -> BackendChange {
        if case .incoming = try? await storage.fence.state() { try await storage.fence.checkReadable() }
        return .adopt
    }

    /// A migration into a local store runs on this machine, and keeps its note until it has recorded its target.
    private func mayBeTarget(of recorded: RecordedSettings) async throws -> Bool {
        // One that does not answer may be a typing mistake, and must not change the record.
        _ = try await (storage.store as? any KeySlotStore)?.keySlots()
        if await isUnmade { return false }
        guard BuiltInBackend(named: recorded.settings.backend)?.hasURL == true,
            BuiltInBackend(named: configuration.sessions.location.backend)?.hasURL == false,
            (try? FileStatus.of(MigrationNote(context).path)) == nil
        else { return true }
        // A process of the source may have put its record back. Data shows that the migration came here all the same.
        return (try? await StoreContents(of: self, withGroups: false))?.claim != nil
    }

    /// Whether the store is known not to exist. A migration makes its target, so none has come here.
    var isUnmade: Bool {
        get async {
            if context.settings.location.backend == BuiltInBackend.keyring.name { return !context.wasKeyringWritten() }
            return (try? await (storage.store as? any KeySlotStore)?.keySlots())?.isEmpty == true
        }
    }
}
