#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// A store whose keys can be behind a passphrase.
package protocol PassphraseStore: LockableStore {
    /// Whether the store is configured to use a passphrase, or was made with a PIN.
    var usesPassphrase: Bool { get }
    /// Whether its key source takes a passphrase as a PIN if it is given one, and can do without.
    var acceptsPIN: Bool { get }

    /// Makes the store, and leaves it unlocked. Returns false, and changes nothing, if it exists already.
    func initialize(passphrase: Secret?) async throws -> Bool

    /// Throws ``StoreError/Code/wrongKey`` if the store exists and this is not its passphrase. It changes nothing.
    func verify(passphrase: Secret) async throws

    /// Locks a store that has a passphrase, and leaves no advisory lock for the next store of its backend to inherit.
    func withdrawKeys() async throws

    /// Wraps the same keys under a new passphrase. No record is touched.
    func changePassphrase(from old: Secret, to new: Secret) async throws
}

/// A store whose keys can be replaced.
package protocol RekeyableStore: SecretStore {
    /// Encrypts every record under new keys. After a kill, another call goes on from where that one stopped.
    func rekey(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void) async throws -> RekeyReport
}

/// A store that can move to another key source where it is.
package protocol KeySourceChangingStore: SecretStore {
    /// Puts the keys under this store's key source, in place of `other`'s. ``finishMove(passphrase:progress:)`` follows.
    /// Returns false if `other` is no store of this kind. After a kill, call both again.
    func takeOver(from other: any SecretStore, options: MigrationOptions) async throws -> Bool

    /// Replaces the keys, since the old source and any old copy of the header would still open everything.
    func finishMove(passphrase: Secret?, progress: @escaping @Sendable (WorkProgress) -> Void) async throws
        -> RekeyReport
}

/// A store that recovery codes can open, beside its key source.
package protocol KeySlotStore: KeySourceChangingStore {
    /// Empty if the store has not been made.
    func keySlots() async throws -> [KeySlot]

    /// A code that no store has yet.
    func makeRecoveryCode() -> (code: Secret, slotID: String)

    func addRecoverySlot(for code: Secret, passphrase: Secret?, at time: Date) async throws

    func removeRecoverySlot(_ id: String, passphrase: Secret?) async throws

    /// Nil if the store has not been made. A code with a typing mistake throws.
    func opens(withRecoveryCode code: Secret) async throws -> Bool?

    /// As ``takeOver(from:options:)``, with a code in place of the old source.
    func takeOver(withRecoveryCode code: Secret, passphrase: Secret?) async throws
}

/// A store whose listings pass over records so damaged that even their names are lost.
package protocol NamelessCountingStore: SecretStore {
    /// A misfiled record reads by its name, but listings pass over it until a rekey.
    func countUnlistedRecords() async throws -> (nameless: Int, misfiled: Int)

    /// Whether any record is filed under the service, with a readable name or without.
    func hasRecord(service: String) async throws -> Bool
}
