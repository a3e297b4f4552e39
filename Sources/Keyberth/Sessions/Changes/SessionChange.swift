/// One step of a use case. A use case lists its steps in an order that is safe to stop after any of them, so a store
/// needs no transaction to apply the list. One that has them applies it in one commit.
package enum SessionChange {
    /// Moves the account's entry through a transition, which may run more than once. `then` gets the entry once it is
    /// durable.
    case transition(AccountID, (inout JournalEntry) throws -> Void, then: (JournalEntry) -> Void = { _ in })
    /// Notes that work on an ended generation is done.
    case finish(Set<PendingWork.Kind>, of: Generation, AccountID)
    /// If the store refuses the write outright, the steps of `undoing` take back those that prepared for it.
    case write(Secret, to: SecretID, SecretDetails, expecting: SecretVersion? = nil, undoing: [SessionChange] = [])
    case remove(SecretID)
    /// Removes a generation's record and spool, and fails unless they are gone.
    case delete(Generation, of: AccountID)
    /// Blanks the snapshots of all of the account's ended generations, as far as a lock allows.
    case blankEndedSnapshots(of: AccountID)
    /// Blanks and deletes the session that the list has ended, as far as the same commit can.
    /// Step by step that takes locks, and is left to ``Cleanup``.
    case clearEnded(of: AccountID)
    /// Records the backend as the one in use. One that never took a write must not stand in the way of another.
    case recordBackend
}
