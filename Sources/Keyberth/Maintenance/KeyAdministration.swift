/// Makes an app's stores, and changes their passphrase and their keys.
package struct KeyAdministration: Sendable {
    private let stores: OpenStores

    package init(_ stores: OpenStores) { self.stores = stores }

    var usesPassphrase: Bool { !passphraseStores.isEmpty }

    func initialize(passphrase: Secret?) async throws -> Bool {
        // The stores share one passphrase, so none is made under a new one beside another that exists.
        if let passphrase, passphraseStores.count > 1 {
            for store in passphraseStores { try await store.verify(passphrase: passphrase) }
        }
        var madeAny: Bool = false
        for case let store as any PassphraseStore in stores.secretStores
        where try await store.initialize(passphrase: passphrase) {
            madeAny = true
        }
        return madeAny
    }

    func changePassphrase(from old: Secret, to new: Secret) async throws {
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

    func rekey(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void)
        async throws -> RekeyReport
    {
        let rekeyable: [any RekeyableStore] = stores.secretStores.compactMap { $0 as? any RekeyableStore }
        guard !rekeyable.isEmpty else {
            throw StoreError(
                .unsupported, "The backend \(stores.configuration.sessions) has no keys that Keyberth can replace.")
        }
        var total: RekeyReport = RekeyReport(rekeyed: 0, damaged: 0)
        for store in rekeyable {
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
        stores.secretStores.compactMap { $0 as? any PassphraseStore }.filter(\.usesPassphrase)
    }
}
