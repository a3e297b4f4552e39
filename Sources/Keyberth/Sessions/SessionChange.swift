/// One step of a use case. A use case lists its steps in an order that is safe to stop after any of them, so a store
/// needs no transaction to apply the list.
package enum SessionChange {
    /// Moves the account's entry through a transition, which may run more than once. `then` runs once that is durable.
    case transition(AccountID, (inout JournalEntry) throws -> Void, then: (JournalEntry) -> Void = { _ in })
    /// If the store refuses the write outright, the steps of `undoing` take back those that prepared for it.
    case write(Secret, to: SecretID, SecretDetails, undoing: [SessionChange] = [])
    case remove(SecretID)
    /// Removes a generation's record and spool, and fails unless they are gone.
    case delete(Generation, of: AccountID)
    case blankSnapshots(of: Generation)
    /// Blanks the snapshots of all of the account's ended generations, as far as a lock allows.
    case blankEndedSnapshots(of: AccountID)
    /// Records the backend as the one in use. One that never took a write must not stand in the way of another.
    case recordBackend
}

extension SessionStorage {
    /// Applies the changes in order, and stops at the first that fails.
    package func apply(_ changes: [SessionChange]) async throws {
        for change in changes {
            switch change {
            case .transition(let account, let transition, let then):
                then(try await journal.update(account, transition))
            case .write(let record, let id, let details, let undoing):
                do {
                    try await store.write(record, to: id, details: details, expecting: nil)
                } catch let error as StoreError where [.locked, .beforeFirstUnlock, .unsupported].contains(error.code) {
                    try await apply(undoing)
                    throw error
                }
            case .remove(let id): try await store.remove(id, expecting: nil)
            case .delete(let generation, let account): try await delete(generation, of: account)
            case .blankSnapshots(let generation): try await snapshots.blank(ownedBy: SnapshotOwner(generation))
            case .blankEndedSnapshots(let account): try await blankEndedSnapshots(of: account)
            case .recordBackend: if !(store is any VolatileStore) { try await backendRecord.noteUse() }
            }
        }
    }

    private func delete(_ generation: Generation, of account: AccountID) async throws {
        try await apply([.remove(.spool(account, generation)), .remove(.session(account, generation))])
        // A locked keyring only promises to remove them. Listing throws until it has.
        guard try await !storedGenerations(of: account).contains(generation) else {
            throw StoreError(.conflict, "The store still lists the session after removing it. It will be tried again.")
        }
    }

    private func blankEndedSnapshots(of account: AccountID) async throws {
        for ended in try await journal.entry(for: account)?.ended ?? [] where ended.work.contains(.snapshots) {
            do {
                try await apply([.blankSnapshots(of: ended.generation)])
            } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
                // They are hidden already, and clean-up will blank them.
                continue
            }
        }
    }
}
