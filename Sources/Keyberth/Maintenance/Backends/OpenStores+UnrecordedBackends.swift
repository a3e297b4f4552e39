import KeyberthSystem

extension OpenStores {
    /// Release 1.0.0 wrote no record for items, so the files that its backends leave must tell.
    func checkUnrecordedBackends() async throws -> BackendChange? {
        let configured: String = configuration.sessions.location.backend
        // Other apps fill a shared group. So the app's own data is looked for first, as if it had no group.
        for withGroups in groups.isEmpty ? [false] : [false, true] {
            guard let former = try await unrecordedBackendWithData(withGroups: withGroups) else { continue }
            // Whoever has data in both made the change under that release, and must not be shut out now.
            if try isTraced(configured, withGroups: withGroups) || BuiltInBackend(named: configured) == nil {
                do {
                    if try await StoreContents(of: self, withGroups: withGroups).claim != nil {
                        return try await adoptUnlessIncoming()
                    }
                } catch let error as StoreError where UnavailableReason(error) != nil {
                    // That release signs out while the store is locked.
                    return .postpone(nil)
                }
            }
            if case .moved = try? await storage.fence.state() { try await storage.fence.checkReadable() }
            throw backendRecord.mismatch(with: former.settings, former.claim, evidence: former.trace)
        }
        // A database leaves its trace even if it never answers, and could then not be shown to be empty.
        let isFirstTry: Bool =
            try BuiltInBackend(named: configured)?.hasURL == true && !isTraced(configured, withGroups: true)
        return try isFirstTry && !backendRecord.wasForgotten() ? .begin : nil
    }

    func unrecordedBackendWithData(withGroups: Bool) async throws
        -> (settings: RecordedSettings, claim: String, trace: String)?
    {
        if secrets.store is any VolatileStore { return nil }
        let others: [(backend: BuiltInBackend, trace: String)] = try tracedBackends(withGroups: withGroups)
            .filter { $0.backend.name != configuration.sessions.location.backend }
        guard !others.isEmpty, try !backendRecord.wasForgotten() else { return nil }
        for (backend, trace) in others {
            let guesses: [RecordedSettings] = guessedSettings(of: backend)
            var found: (settings: RecordedSettings, contents: StoreContents)?
            for guess in guesses where found == nil {
                found = try await consult(guess, withGroups: withGroups).contents.map { (guess, $0) }
            }
            if let found {
                if !hasMovedHere(found.contents), let claim = found.contents.claim {
                    return (found.settings, claim, trace)
                }
            } else if backend.name != snapshotLocation.backend {
                return (guesses[0], FormerStore.unknownClaim, trace)
            }
        }
        return nil
    }

    /// An edit of one line leaves the other settings in place. Failing that, the key is one that needs no setting.
    private func guessedSettings(of backend: BuiltInBackend) -> [RecordedSettings] {
        var edited: BackendSettings =
            backend.name == snapshotLocation.backend ? snapshotLocation : configuration.sessions
        edited.backend = backend.name
        edited.options = [:]
        let keys: [String?] = backend.name == BuiltInBackend.vault.name ? [nil, "passphrase", "secret-service"] : []
        return [RecordedSettings(edited)]
            + keys.map { key in
                var plain: BackendSettings = BackendSettings(backend: backend.name)
                plain.key = key
                return RecordedSettings(plain)
            }
    }

    private func isTraced(_ backend: String, withGroups: Bool) throws -> Bool {
        try tracedBackends(withGroups: withGroups).contains { $0.backend.name == backend }
    }

    private func tracedBackends(withGroups: Bool) throws -> [(backend: BuiltInBackend, trace: String)] {
        let folders: [String] = try ([nil] + (withGroups ? groups.keys.sorted() : []).map(Optional.some)).map {
            try BackendContext(configuration, settings: configuration.sessions, plugins: plugins, sharedGroup: $0)
                .dataFolder
        }
        return BuiltInBackend.all.compactMap { backend in
            folders.map { "\($0)/\(backend.trace)" }.first { (try? FileStatus.of($0)) != nil }.map { (backend, $0) }
        }
    }
}
