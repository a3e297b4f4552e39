import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// An app's passwords, keys and certificates in one access group: the counterpart of Keychain.
public struct SecretItems: Sendable {
    /// The service of items that are named by a typed key alone: the app's identifier, or the shared group's.
    public let defaultService: String

    package let store: any SecretStore
    let defaults: SecretDetails
    /// The app's own, also for a shared group.
    let fence: MigrationFence
    let isShared: Bool
    let record: BackendRecord
    let probe: Probe
    let timeout: Duration
    let now: @Sendable () -> Date
    /// Called after an item with an expiry is saved.
    let didSaveExpiring: @Sendable () -> Void
    /// Nil if no plugin checks presence.
    let authenticate: (@Sendable () async throws -> Void)?
    /// What opening the store may take.
    let needs: @Sendable () -> StoreNeeds

    /// What the backend enforces.
    public var capabilities: Capabilities {
        var capabilities: Capabilities = store.capabilities
        if authenticate == nil { capabilities.requiresPresence = .unsupported }
        return capabilities
    }

    /// Reads an item with its details and version. One that requires presence is unavailable to this call.
    public func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        try Self.refuseReserved(id)
        return try await probe.read(.readSecret, protection: \.details.protection) {
            let outcome: ReadOutcome<StoredSecret> = try await readAny(id)
            guard case .value(let stored) = outcome, stored.details.requiresPresence else { return outcome }
            return .temporarilyUnavailable(.promptNotAllowed)
        }
    }

    /// Adds or replaces an item of at most 1 MiB. An item that is replaced keeps the options that are not given.
    ///
    /// With an `expected` version, it throws ``StoreError/Code/conflict`` unless that is the current one.
    @discardableResult
    public func save(
        _ value: Secret, for id: SecretID, options: SecretOptions = SecretOptions(),
        expecting expected: SecretVersion? = nil
    ) async throws -> SecretVersion {
        try Self.refuseReserved(id)
        try Limits.check(value.count, of: "secret", against: Limits.secret)
        let change: ItemChange = try change(of: id, options)
        let first: Result<ItemChange.Plan, any Error>
        do { first = .success(try await change.plan(mustLook: expected != nil)) } catch { first = .failure(error) }
        let protection: Protection = ((try? first.get().details) ?? change.details).protection
        defer { if options.expiresAt != nil { didSaveExpiring() } }
        return try await probe.measure(.saveSecret, protection: protection) {
            try await noted { try await change.write(value, following: first.get(), expecting: expected) }
        }
    }

    /// Replaces an item only if it is still there, and says whether it was. So it never undoes a removal or an expiry.
    /// The item keeps the options that are not given.
    @discardableResult
    public func replace(_ value: Secret, for id: SecretID, options: SecretOptions = SecretOptions()) async throws
        -> Bool
    {
        try Self.refuseReserved(id)
        try Limits.check(value.count, of: "secret", against: Limits.secret)
        let change: ItemChange = try change(of: id, options)
        defer { if options.expiresAt != nil { didSaveExpiring() } }
        return try await probe.measure(.saveSecret, protection: options.protection) {
            try await writing { try await change.writeIfPresent(value, until: Deadline(after: timeout)) } != nil
        }
    }

    /// Removes an item. Succeeds when there is none, and while the store is locked.
    public func remove(_ id: SecretID, expecting expected: SecretVersion? = nil) async throws {
        try Self.refuseReserved(id)
        try await probe.measure(.removeSecret, protection: nil) {
            try await writing { try await store.remove(id, expecting: expected) }
        }
    }

    /// Lists the matching items, ordered by service and account, without reading their values.
    public func list(matching query: SecretQuery = SecretQuery()) async throws -> [SecretListing] {
        let found: [SecretListing] = try await reading(
            keepingIf: { !$0.isEmpty },
            {
                try await Page.all { try await page(matching: query, after: $0, limit: nil) }
            })
        return Dictionary(found.map { ($0.id, $0) }) { $1 }.values.sorted {
            ($0.id.service, $0.id.account) < ($1.id.service, $1.id.account)
        }
    }

    /// Lists at most `limit` of the matching items. Start with no cursor, and go on with each ``Page/next``.
    public func list(matching query: SecretQuery = SecretQuery(), after cursor: PageCursor?, limit: Int) async throws
        -> Page<SecretListing>
    {
        try await reading(
            keepingIf: { !$0.elements.isEmpty },
            {
                try await page(matching: query, after: cursor, limit: limit)
            })
    }

    /// Reads the first item that ``list(matching:)`` would give.
    public func first(matching query: SecretQuery) async throws -> ReadOutcome<(id: SecretID, secret: StoredSecret)> {
        do {
            for listing in try await list(matching: query) {
                if let secret = try await read(listing.id).get() { return .value((listing.id, secret)) }
            }
            return .missing
        } catch {
            return try ReadOutcome(catching: error)
        }
    }

    /// Reads an item or one of Keyberth's own records. Presence is for the caller to check.
    package func readAny(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> {
        do {
            guard let found = try await reading(keepingIf: { $0 != nil }, { try await store.read(id).get() }),
                !found.details.hasExpired(at: now())
            else {
                return .missing
            }
            await noteContent()
            return .value(found)
        } catch {
            return try ReadOutcome(catching: error)
        }
    }

    /// Writes an item or one of Keyberth's own records.
    @discardableResult
    package func writeAny(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        try await noted { try await store.write(value, to: id, details: details, expecting: expected) }
    }

    private func change(of id: SecretID, _ options: SecretOptions) throws -> ItemChange {
        let details: SecretDetails = try options.details(over: defaults)
        guard !details.requiresPresence || authenticate != nil else { throw Self.noPresenceCheck }
        return ItemChange(store: store, id: id, details: details, kept: options.kept, now: now)
    }

    private func page(matching query: SecretQuery, after cursor: PageCursor?, limit: Int?) async throws
        -> Page<SecretListing>
    {
        let page: Page<SecretListing> = try await store.list(query.selection(), after: cursor, limit: limit).compactMap
        {
            !$0.id.isReserved && query.matches($0.details) && !$0.details.hasExpired(at: now()) ? $0 : nil
        }
        if !page.elements.isEmpty { await noteContent() }
        return page
    }

    /// Runs a write, and then records the backend. One that never worked must not stand in the way of another.
    private func noted(_ write: () async throws -> SecretVersion) async throws -> SecretVersion {
        let version: SecretVersion = try await writing(write)
        do {
            if !(store is any VolatileStore) { try await record.noteUse() }
        } catch let error as StoreError where error.code != .configuration {
            // The item is stored, and a remote backend needs no local folder for that. The next write tries again.
        } catch is CancellationError {
            // It came too late to stop the write.
        }
        return version
    }

    private func noteContent() async { await record.noteContent(of: store) }

    func writing<Value>(_ change: () async throws -> Value) async throws -> Value {
        if isShared {
            try await fence.postponedCheck.run()
            do { _ = try await fence.state() } catch let error as StoreError where !error.isStall {
                // A group works without the app's own store, which then cannot be migrated either.
                return try await change()
            }
        }
        return try await fence.writing(change)
    }

    private func reading<Value>(keepingIf isLeftBehind: (Value) -> Bool, _ read: () async throws -> Value) async throws
        -> Value
    {
        if isShared {
            // Other apps go on using a group that this one has left. One that it has yet to reach may lack its items.
            let value: Value = try await read()
            try await fence.postponedCheck.run()
            if !isLeftBehind(value), (try? await fence.state()) == .incoming { try await fence.checkReadable() }
            return value
        }
        return try await fence.reading(from: store, keepingIf: isLeftBehind, read)
    }

    private static func refuseReserved(_ id: SecretID) throws {
        guard id.isReserved else { return }
        throw StoreError(
            .invalidInput, "Services that start with \"\(SecretID.reservedPrefix)\" are reserved. Choose another.")
    }
}
