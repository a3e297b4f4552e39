/// Adds, removes and uses recovery codes. One code serves all of an app's stores.
package struct KeySlots: Sendable {
    private let stores: OpenStores
    private let slotted: [any KeySlotStore]

    package init(_ stores: OpenStores) throws {
        self.stores = stores
        slotted = stores.secretStores.compactMap { $0 as? any KeySlotStore }
        guard !slotted.isEmpty else {
            throw StoreError(
                .unsupported,
                "The backend \(stores.configuration.sessions) has no key slots. `keyberth export` makes a backup of it."
            )
        }
    }

    func list() async throws -> [KeySlot] {
        var all: [KeySlot] = []
        for store in slotted {
            all += try await store.keySlots().filter { slot in !all.contains { $0.id == slot.id } }
        }
        return all
    }

    /// The codes that the app's own store lacks, such as those that another app has added to a shared access group.
    package func codesOfGroupsOnly() async throws -> [KeySlot] {
        let own: [String] = try await slotted[0].keySlots().map(\.id)
        return try await list().filter { $0.isRecoveryCode && !own.contains($0.id) }
    }

    func addRecoveryCode(passphrase: Secret?) async throws -> (code: Secret, slot: KeySlot) {
        let (code, id): (Secret, String) = slotted[0].makeRecoveryCode()
        let slot: KeySlot = KeySlot(
            id: id, source: KeySlot.recovery, addedAt: .init(milliseconds: stores.storage.now().milliseconds))
        for (index, store) in slotted.enumerated() {
            do {
                try await store.addRecoverySlot(for: code, passphrase: passphrase, at: slot.addedAt ?? .now)
            } catch {
                // Nobody will have the code, so its slots would only pass for a way in.
                for done in slotted[..<index] { try? await done.removeRecoverySlot(id, passphrase: passphrase) }
                throw error
            }
        }
        return (code, slot)
    }

    func remove(_ id: String, passphrase: Secret?) async throws {
        let slot: KeySlot = try await removable(id)
        for store in slotted where try await store.keySlots().contains(where: { $0.id == slot.id }) {
            try await store.removeRecoverySlot(slot.id, passphrase: passphrase)
        }
    }

    /// The id is not repeated in an error: it could be the code, given by mistake.
    @discardableResult
    package func removable(_ id: String) async throws -> KeySlot {
        let all: [KeySlot] = try await list()
        guard let slot = all.first(where: { $0.id == id.lowercased() }) else {
            throw StoreError(.invalidInput, "There is no key slot with that id. `keyberth key list` shows them.")
        }
        guard slot.isRecoveryCode else {
            throw StoreError(
                .invalidInput,
                "The slot \(Text.quoted(slot.id)) is \(all.count == 1 ? "the last one" : "the one in daily use"), and "
                    + "cannot be removed. `keyberth migrate --to CONFIG` puts another key source in its place.")
        }
        return slot
    }

    /// The stores that the code opens. It throws if there are none or the app's own is not among them, and changes nothing.
    @discardableResult
    package func opened(by code: Secret) async throws -> (stores: [any KeySlotStore], others: Int) {
        var found: (stores: [any KeySlotStore], others: Int) = ([], 0)
        var isOwnLeftOut: Bool = false
        for (index, store) in slotted.enumerated() {
            guard let opens = try await store.opens(withRecoveryCode: code) else { continue }
            if opens { found.stores.append(store) } else { found.others += 1 }
            if index == 0 { isOwnLeftOut = !opens }
        }
        guard found.stores.isEmpty || !isOwnLeftOut else {
            throw StoreError(
                .wrongKey,
                "The recovery code opens a shared access group, but not the store of \(stores.configuration.app), so "
                    + "nothing was changed. To recover the group alone, use a new app id that lists it.")
        }
        guard found.stores.isEmpty else { return found }
        guard found.others > 0 else {
            throw StoreError(
                .notInitialized,
                "Nothing is stored for \(stores.configuration.app), so there is nothing to recover. "
                    + "A code holds no data: put \(stores.context.dataFolder) or the database back first.")
        }
        let hasCodes: Bool = try await list().contains(where: \.isRecoveryCode)
        throw StoreError(
            .wrongKey,
            "The recovery code is typed correctly, but it is the wrong one: it belongs to another store, or was removed. "
                + (hasCodes ? "`keyberth key list` shows when this store's codes were added." : "This store has none."))
    }

    func recover(with code: Secret, passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void)
        async throws -> RekeyReport
    {
        let (opened, others): ([any KeySlotStore], Int) = try await opened(by: code)
        var total: RekeyReport = RekeyReport(rekeyed: 0, damaged: 0)
        let former: OpenStores? = await stores.underFormerKey()
        try await stores.storage.fence.postponedCheck.run(offering: passphrase) {
            for (index, store) in opened.enumerated() {
                // The store of the sessions comes first.
                let report: RekeyReport? = try await stores.changeKey(
                    of: store, from: index == 0 ? former : nil, passphrase: passphrase, progress: progress
                ) {
                    try await store.takeOver(withRecoveryCode: code, passphrase: passphrase)
                    return true
                }
                if let report { total = total.adding(report) }
            }
            _ = await former?.close()
        }
        // A migration may have recorded its target meanwhile.
        if try await stores.backendRecord.read()?.namesSameStore(as: stores.configuration.sessions) == true {
            try await stores.backendRecord.write()
        }
        if others > 0 {
            stores.context.warn(
                Finding(
                    .warning, "recovery code",
                    "Stores of the app that the code does not open, and that are left as they were: \(others).",
                    remedy: "A code covers the access groups that were listed when it was added. Try a later one."))
        }
        return total
    }
}
