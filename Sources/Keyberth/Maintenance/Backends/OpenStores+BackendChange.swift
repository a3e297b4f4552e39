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
        // Other apps fill a shared group, and lock it. So neither its items nor its errors speak for the app's own store.
        let oldOwn: FormerStore = try await consult(recorded, withGroups: false, passphrase: passphrase)
        if case .moved = oldOwn.contents?.fence, try await cannotBeTarget(of: recorded) {
            throw backendRecord.mismatch(with: recorded, "has moved its data elsewhere, as to another machine")
        }
        if oldOwn.contents.map(hasMovedHere) == true { return try await adoptUnlessIncoming() }
        // A migration leaves shared groups behind, wherever it went.
        if let left = oldOwn.contents, case .moved = left.fence, left.claim == nil {
            return try await adoptUnlessIncoming()
        }
        let old: StoreContents? =
            groups.isEmpty || oldOwn.contents == nil
            ? oldOwn.contents : try await consult(recorded, passphrase: passphrase).contents
        if let old, old.claim == nil { return .forget }
        let refusal: StoreError = backendRecord.mismatch(with: recorded, old?.claim ?? Self.unknownClaim)
        guard recorded.settings.backend == configuration.sessions.location.backend else { throw refusal }
        let own: StoreContents
        do { own = try await StoreContents(of: self, withGroups: false) } catch let error as StoreError {
            guard await isShut(by: error) else { throw error }
            return .postpone(error)
        }
        if oldOwn.isLocked {
            // It is not gone, and it has other keys, unless an unlock has come between the two listings.
            if try await consult(recorded, withGroups: false, passphrase: passphrase).isLocked { throw refusal }
            return try await conflictingBackend(passphrase: passphrase)
        }
        // The app may keep nothing but shared items. A database that lacks a store it has used has thrown by now.
        let mayHaveOnlyGroups: Bool =
            !groups.isEmpty && recorded.isCurrentForm && BuiltInBackend(named: recorded.settings.backend) != nil
        // The old address may be gone, or its password. A store that has the app's data is then taken for it.
        let isPlausible: Bool = mayHaveOnlyGroups && !own.wasUsed ? await isUnmade : own.wasUsed
        guard (try? await oldOwn.contents?.matches(own)) ?? isPlausible else { throw refusal }
        if groups.isEmpty { return try await adoptUnlessIncoming() }
        let all: StoreContents
        do { all = try await StoreContents(of: self) } catch let error as StoreError {
            guard await isShut(by: error) else { throw error }
            return nil
        }
        guard (try? await old?.matches(all)) ?? all.wasUsed else { throw refusal }
        return try await adoptUnlessIncoming()
    }

    /// Whether an unlock or a recovery may mend the error. The stores must open for either.
    private func isShut(by error: StoreError) async -> Bool {
        if UnavailableReason(error)?.needsUnlock == true { return true }
        guard [.wrongKey, .keyUnavailable, .configuration].contains(error.code) else { return false }
        return (try? await (storage.store as? any KeySlotStore)?.keySlots())?.contains(where: \.isRecoveryCode) == true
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

    /// A migration into a local store runs on this machine, and keeps its note until it has recorded its target.
    private func cannotBeTarget(of recorded: RecordedSettings) async throws -> Bool {
        // One that does not answer may be a typing mistake, and must not change the record.
        _ = try await (storage.store as? any KeySlotStore)?.keySlots()
        if await isUnmade { return true }
        guard BuiltInBackend(named: recorded.settings.backend)?.hasURL == true,
            BuiltInBackend(named: configuration.sessions.location.backend)?.hasURL == false,
            (try? FileStatus.of(MigrationNote(context).path)) == nil
        else { return false }
        // A process of the source may have put its record back. Data shows that the migration came here all the same.
        return (try? await StoreContents(of: self, withGroups: false))?.claim == nil
    }

    /// Whether the store is known not to exist. A migration makes its target, so none has come here.
    var isUnmade: Bool {
        get async {
            if context.settings.location.backend == BuiltInBackend.keyring.name { return !context.wasKeyringWritten() }
            return (try? await (storage.store as? any KeySlotStore)?.keySlots())?.isEmpty == true
        }
    }

    /// The contents are nil if the store cannot be consulted.
    typealias FormerStore = (contents: StoreContents?, isLocked: Bool)

    func consult(_ recorded: RecordedSettings, withGroups: Bool = true, passphrase: Secret? = nil) async throws
        -> FormerStore
    {
        guard let settings = recorded.completed(from: configuration.sessions) else { return (nil, false) }
        do {
            return (try await StoreContents(settings, for: self, withGroups: withGroups, passphrase: passphrase), false)
        } catch {
            try Task.checkCancellation()
            return (nil, (error as? StoreError).flatMap(UnavailableReason.init)?.needsUnlock == true)
        }
    }
}
