import KeyberthSystem

/// Keeps a store's users out of a migration's way, on every machine, through one entry in its journal.
///
/// A migration raises the fence and then copies. A writer writes and then looks for the fence. So either the copy
/// sees the write, or the writer learns that it may not have.
package struct MigrationFence: Sendable {
    package enum State: Hashable, Sendable {
        /// On the source while it is copied. It binds only while the migration's lock is held, so a killed
        /// migration leaves the source fully usable.
        case frozen
        /// On the source from the switch on. It names the target's backend.
        case moved(to: String)
        /// On the target until the switch. What it holds may be out of date.
        case incoming

        init?(json: JSON) {
            switch (json["state"]?.string, json["to"]?.string) {
            case ("frozen", nil): self = .frozen
            case ("moved", .some(let backend)): self = .moved(to: backend)
            case ("incoming", nil): self = .incoming
            default: return nil
            }
        }

        var json: JSON {
            switch self {
            case .frozen: JSON(["state": .string("frozen")])
            case .moved(let backend): JSON(["state": .string("moved"), "to": .string(backend)])
            case .incoming: JSON(["state": .string("incoming")])
            }
        }
    }

    /// Held on the source by a running migration.
    package static let lockName: String = "migration"
    /// A migration keeps this record in its source until it has emptied that.
    static let sourceTicket: SecretID = SecretID(reserved: "migration", account: "source")

    let journal: any SessionJournal
    let timeout: Duration
    /// Whoever asks whether the store is the one to use needs this answer too.
    let postponedCheck: PostponedCheck = PostponedCheck()

    package func state() async throws -> State? {
        let entry: JournalEntry? = try await journal.entry(for: .store)
        try await postponedCheck.run()
        return try Self.state(in: entry)
    }

    /// As ``state()``, after lifting a fence that a killed migration has left. Work that skips its turn at a fence asks this.
    func bindingState() async throws -> State? {
        let seen: State? = try await state()
        guard seen == .frozen, let held = try await journal.lock(Self.lockName, waiting: .zero) else { return seen }
        return try await held.releasing { try await move(from: .frozen, to: nil) }
    }

    /// Throws as ``reading(_:)`` would, for a read that brought the store's entry along.
    func check(afterReading entry: JournalEntry?) async throws {
        if postponedCheck.isPending { return try await checkReadable() }
        try Self.refuse(Self.state(in: entry))
    }

    private static func state(in entry: JournalEntry?) throws -> State? {
        guard entry?.isDamaged != true else {
            throw StoreError(.damaged, "The journal's record of a migration is damaged. Run `keyberth migrate` again.")
        }
        return entry?.fence
    }

    /// As ``state()``, but a damaged record counts as `fallback`, so that a migration can mend it.
    func state(ifDamaged fallback: State?) async throws -> State? {
        let entry: JournalEntry? = try await journal.entry(for: .store)
        return entry?.isDamaged == true ? fallback : entry?.fence
    }

    package func set(_ state: State?) async throws {
        try await journal.update(.store) { $0 = .fenced(state) }
    }

    /// Moves to `new` only from `old`, and returns the state that holds afterwards.
    /// A database lock can be lost unnoticed, so holding the migration's lock is not enough to go by.
    @discardableResult
    func move(from old: State, to new: State?) async throws -> State? {
        let seen: State? = try await state()
        guard seen == old else { return seen }
        return try await journal.update(.store) { if $0.fence == old { $0 = .fenced(new) } }.fence
    }

    /// Runs a read, and throws if the store's content is not the truth: it has moved, or has not arrived yet.
    /// The fence is looked at last, because a migration that switches meanwhile goes on to empty the store.
    package func reading<Value>(_ read: () async throws -> Value) async throws -> Value {
        let value: Value = try await read()
        try Self.refuse(await state())
        return value
    }

    /// As ``reading(_:)``, but what a migration had to leave behind in `store` stays readable there.
    /// Until the migration has emptied the store, that cannot be told from what the target has since replaced.
    func reading<Value>(
        from store: any SecretStore, keepingIf isThere: (Value) -> Bool, _ read: () async throws -> Value
    ) async throws -> Value {
        let value: Value = try await read()
        let seen: State? = try await state()
        if case .moved = seen, isThere(value), try await store.read(Self.sourceTicket).get() == nil,
            case let left = try await read(), isThere(left)
        {
            return left
        }
        try Self.refuse(seen)
        return value
    }

    /// Runs a change that a migration must not miss. It waits for one that is running, and throws if the store is not
    /// the one to write to. A `known` state that was read for this change saves the first look.
    package func writing<Value>(after known: AccountState? = nil, _ change: () async throws -> Value) async throws
        -> Value
    {
        if known == nil || known?.storeEntry != nil { try await waitUntilWritable() }
        let value: Value = try await change()
        try await StoreError.writing { try await waitUntilWritable() }
        return value
    }

    /// The first half of ``writing(after:_:)``, for a change under a generation's lock, which a migration takes too.
    func waitUntilWritable() async throws {
        let first: State? = try await state()
        guard first == .frozen else { return try Self.refuse(first) }
        let deadline: Deadline = Deadline(after: timeout)
        // The migration keeps its lock while it empties the store, long after the switch.
        let isWritable: Bool? = try await deadline.poll(pausing: .milliseconds(2) ... .milliseconds(20)) {
            let seen: State? = try await bindingState()
            try Self.refuse(seen)
            return seen == .frozen ? nil : true
        }
        if isWritable == nil { throw StoreError.translate(deadline.missed(waitingFor: "a migration to finish")) }
    }

    /// Throws as a read would.
    func checkReadable() async throws { try await reading {} }

    private static func refuse(_ state: State?) throws {
        switch state {
        case nil, .frozen: return
        case .moved(let backend):
            throw StoreError(
                .migrated,
                "The data has moved to the backend \(Text.quoted(backend)). Use that configuration, "
                    + "and run `keyberth migrate` again if it did not finish.")
        case .incoming:
            throw StoreError(.migrated, "A migration into this backend is unfinished. Run `keyberth migrate` again.")
        }
    }
}
