/// A store that can read journal entries and a secret in one look, which saves a database round trips on each read of
/// a session. It is optional.
public protocol SessionShortcut: JournalingStore {
    /// Reads the entries of `account` and `other`, and then the secret of `account` that `choose` names for them.
    /// The account's entry and the secret are from one instant.
    ///
    /// It returns nil if `choose` does, or for any reason of its own. The caller then reads them one by one.
    func read(
        afterEntriesOf account: AccountID, and other: AccountID, choose: (JournalEntry?, JournalEntry?) -> SecretID?
    ) async throws -> ReadOutcome<StoredSecret>?
}
