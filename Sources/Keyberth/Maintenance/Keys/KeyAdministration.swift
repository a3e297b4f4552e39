/// Makes an app's stores, and changes their passphrase and their keys.
package struct KeyAdministration: Sendable {
    private let stores: OpenStores

    package init(_ stores: OpenStores) { self.stores = stores }

    var usesPassphrase: Bool { !passphraseStores.isEmpty }
    package var acceptsPIN: Bool { stores.secretStores.contains { ($0 as? any PassphraseStore)?.acceptsPIN == true } }

    func initialize(passphrase: Secret?) async throws -> Bool {
        // The stores share one passphrase, so none is made under a new one beside another that exists.
        if let passphrase, stores.secretStores.count > 1 {
            for store in passphraseStores { try await store.verify(passphrase: passphrase) }
        }
        try await checkPINIsEverywhereOrNowhere(passphrase)
        var madeAny: Bool = false
        for case let store as any PassphraseStore in stores.secretStores
        where try await store.initialize(passphrase: passphrase) {
            madeAny = true
        }
        return madeAny
    }

    func changePassphrase(from old: Secret, to new: Secret) async throws {
        try checkUsesPassphrase()
        // A device counts wrong PINs, so one store is not given a second guess.
        if passphraseStores.count == 1 { return try await passphraseStores[0].changePassphrase(from: old, to: new) }
        // All are checked before any is changed. An interrupted change has left some under the new passphrase.
        var unchanged: [any PassphraseStore] = []
        var wrongKey: StoreError?
        for store in passphraseStores {
            // This throws for one that has yet to be made, before any has changed.
            _ = try await store.lockState()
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

    func rekey(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void)
        async throws -> RekeyReport
    {
        let rekeyable: [any RekeyableStore] = stores.secretStores.compactMap { $0 as? any RekeyableStore }
        guard !rekeyable.isEmpty else {
            throw StoreError(
                .unsupported, "The backend \(stores.configuration.sessions) has no keys that Keyberth can replace.")
        }
        var total: RekeyReport = RekeyReport(rekeyed: 0, damaged: 0)
        for (index, store) in rekeyable.enumerated() {
            let run: () async throws -> RekeyReport = {
                try await store.rekey(passphrase: passphrase, progress: progress)
            }
            // The store of the sessions comes first.
            total = total.adding(index == 0 ? try await stores.rekeying(passphrase: passphrase, run) : try await run())
        }
        return total
    }

    package func checkUsesPassphrase() throws {
        guard usesPassphrase else {
            throw acceptsPIN
                ? StoreError.noPIN
                : StoreError(
                    .unsupported, "No store has a passphrase. That takes \"key\": \"passphrase\" in the configuration.")
        }
    }

    /// Nobody must be left thinking that a PIN guards a store which has none.
    private func checkPINIsEverywhereOrNowhere(_ pin: Secret?) async throws {
        var (hasUnmade, hasPIN): (Bool, Bool) = (false, false)
        for case let store as any PassphraseStore & KeySlotStore in stores.secretStores where store.acceptsPIN {
            let isMade: Bool = try await !store.keySlots().isEmpty
            if isMade, pin != nil, !store.usesPassphrase { throw StoreError.noPIN }
            (hasUnmade, hasPIN) = (hasUnmade || !isMade, hasPIN || store.usesPassphrase)
        }
        guard hasUnmade, hasPIN, pin == nil else { return }
        throw StoreError(.locked, "The app's other stores have a PIN, and a new one takes it too. Give it.")
    }

    private var passphraseStores: [any PassphraseStore] {
        stores.secretStores.compactMap { $0 as? any PassphraseStore }.filter(\.usesPassphrase)
    }
}

extension StoreError {
    package static let noPIN: StoreError = StoreError(
        .unsupported,
        "The store was made without a PIN. To give it one, run `keyberth key add recovery`, then `keyberth recover --pin`."
    )
}

extension RekeyReport {
    func adding(_ other: RekeyReport) -> RekeyReport {
        RekeyReport(rekeyed: rekeyed + other.rekeyed, damaged: damaged + other.damaged)
    }
}
