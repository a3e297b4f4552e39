#if SecretService
import Keyberth
import KeyberthPluginKit

/// The provider answers, and none of its collections is the one that was written to.
struct LostCollection: Error {
    /// Nil for a store that release 1.0.0 wrote.
    let note: CollectionNote?
    let provider: ProviderKind
    /// The collection that is where the store's was, and holds nothing of it.
    let successor: String?

    /// Whether it was deleted or emptied. Otherwise it may be in another provider, or a database that is not open.
    var isForGood: Bool {
        successor != nil || provider.showsClosedCollections && note?.provider ?? provider.rawValue == provider.rawValue
    }

    /// It is `unreachable`, because the collection may come back, and a sign-out's clean-up must wait for it.
    func error(startAgainWithout paths: [String]) -> StoreError {
        let name: String = note.map { " (\(PlainText.quoted($0.label)) of \(PlainText.printable($0.provider)))" } ?? ""
        let cause: String =
            successor != nil
            ? "was made anew, or has lost all that was written to it. Restore it from a backup."
            : "is not among those of the running Secret Service. Open it, start its provider, or restore it."
        return StoreError(
            .unreachable,
            "The keyring that holds these secrets\(name) \(cause) To give them up and start again in the default "
                + "keyring, delete \(paths.map(PlainText.printable).joined(separator: " and ")).")
    }
}
#endif
