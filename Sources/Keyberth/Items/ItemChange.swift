/// Gives an item a new value, and keeps the options that the caller did not give.
struct ItemChange {
    /// What to write, and over which version if that could be read.
    struct Plan {
        let details: SecretDetails
        var version: SecretVersion?
    }

    /// Rivals that keep writing must not make a plain save fail, so the last try expects no version.
    private static let conditionalTries: Int = 8

    let store: any SecretStore
    let id: SecretID
    /// What a new item would get.
    let details: SecretDetails
    let kept: SecretOptions.Fields

    func plan() async throws -> Plan {
        guard !kept.isEmpty else { return Plan(details: details) }
        do {
            guard let stored = try await store.read(id).get() else { return Plan(details: details, version: .absent) }
            return Plan(details: details.keeping(kept, of: stored.details), version: stored.version)
        } catch let error as StoreError where error.code == .damaged || UnavailableReason(error)?.needsUnlock == true {
            return try await planFromListing()
        } catch let error as StoreError where UnavailableReason(error) != nil {
            return try planUnseen(because: error)
        }
    }

    /// Expecting the version that the plan saw keeps a rival's change of options from being undone.
    func write(_ value: Secret, following first: Plan, expecting expected: SecretVersion?) async throws -> SecretVersion
    {
        var plan: Plan = first
        for _ in 0..<Self.conditionalTries {
            guard expected == nil, let version = plan.version else { break }
            do {
                return try await store.write(value, to: id, details: plan.details, expecting: version)
            } catch let error as StoreError where error.code == .conflict {
                plan = try await self.plan()
            } catch let error as StoreError where UnavailableReason(error) != nil && error.code != .timedOut {
                // A keyring that is closed takes class B, but cannot compare versions.
                guard plan.details.protection == .writableWhenLocked else { throw error }
                break
            }
        }
        return try await store.write(value, to: id, details: plan.details, expecting: expected)
    }

    /// Most stores list an item whose value is locked away or damaged.
    private func planFromListing() async throws -> Plan {
        do {
            let listing: SecretListing? = try await store.list(service: id.service, account: id.account).first
            return Plan(details: listing.map { details.keeping(kept, of: $0.details) } ?? details)
        } catch let error as StoreError where UnavailableReason(error) != nil {
            return try planUnseen(because: error)
        }
    }

    /// Only class B can be written to a store that shows nothing.
    private func planUnseen(because obstacle: StoreError) throws -> Plan {
        try store.capabilities.check(details)
        guard details.protection == .writableWhenLocked else { throw obstacle }
        if store is any DeferringStore { return Plan(details: details.deferring(kept)) }
        guard !kept.contains(.protection) else { throw obstacle }
        return Plan(details: details)
    }
}
