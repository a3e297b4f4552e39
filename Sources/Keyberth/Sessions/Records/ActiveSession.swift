/// An account's session, and what it takes to replace it.
package struct ActiveSession: Sendable {
    package let generation: Generation
    /// The spool's record if that is the newer one.
    package let record: SessionRecord
    package let stored: StoredSecret

    package var isSpooled: Bool { record.spent != nil }

    /// The session's own record. The spool must have been adopted.
    func intact(for account: AccountID) -> IntactRecord {
        IntactRecord(id: .session(account, generation), stored: stored, content: record)
    }
}
