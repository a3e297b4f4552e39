extension Stores {
    /// Whether any of the stores is behind a passphrase.
    public var usesPassphrase: Bool { !passphraseStores.isEmpty }

    /// Makes the stores that do not exist yet, and says whether there were any.
    /// Only a store with a passphrase needs this: the others are made on first use.
    @discardableResult
    public func initialize(passphrase: Secret? = nil) async throws -> Bool {
        // The stores share one passphrase, so none is made under a new one beside another that exists.
        if let passphrase, passphraseStores.count > 1 {
            for store in passphraseStores { try await store.verify(passphrase: passphrase) }
        }
        var madeAny: Bool = false
        for case let store as any PassphraseStore in secretStores
        where try await store.initialize(passphrase: passphrase) {
            madeAny = true
        }
        return madeAny
    }

    /// Changes the passphrase of every store that has one. The keys and records stay as they are.
    /// If it is interrupted between two stores, call it again.
    public func changePassphrase(from old: Secret, to new: Secret) async throws {
        try checkUsesPassphrase()
        // All are checked before any is changed. An interrupted change has left some under the new passphrase.
        var unchanged: [any PassphraseStore] = []
        var wrongKey: StoreError?
        for store in passphraseStores {
            do {
                try await store.verify(passphrase: old)
                unchanged.append(store)
            } catch let error as StoreError where error.code == .wrongKey {
                try await store.verify(passphrase: new)
                wrongKey = error
            }
        }
        if let wrongKey, unchanged.isEmpty { throw wrongKey }
        for store in unchanged { try await store.changePassphrase(from: old, to: new) }
    }

    /// Encrypts every record under new keys, while other processes go on working. After a kill, call it again.
    @discardableResult
    public func rekey(passphrase: Secret? = nil, progress: @escaping @Sendable (WorkProgress) -> Void = { _ in })
        async throws -> RekeyReport
    {
        let stores: [any RekeyableStore] = secretStores.compactMap { $0 as? any RekeyableStore }
        guard !stores.isEmpty else {
            throw StoreError(
                .unsupported, "The backend \(configuration.sessions) has no keys that Keyberth can replace.")
        }
        var total: RekeyReport = RekeyReport(rekeyed: 0, damaged: 0)
        for store in stores {
            let report: RekeyReport = try await store.rekey(passphrase: passphrase, progress: progress)
            total = RekeyReport(rekeyed: total.rekeyed + report.rekeyed, damaged: total.damaged + report.damaged)
        }
        return total
    }

    package func checkUsesPassphrase() throws {
        guard usesPassphrase else {
            throw StoreError(
                .unsupported, "No store has a passphrase. That takes \"key\": \"passphrase\" in the configuration.")
        }
    }

    private var passphraseStores: [any PassphraseStore] {
        secretStores.compactMap { $0 as? any PassphraseStore }.filter(\.usesPassphrase)
    }
}
