#if SecretService
import KeyberthBus
import KeyberthPluginKit
import Synchronization

/// The collection that a store uses in one run of the provider, and how far that choice can be trusted.
final class ItemCollection: Sendable {
    enum Standing: Sendable, Equatable {
        /// It was written to. For as long as that is so, it holds an item that has the attributes `proof`.
        case own(proof: [String: String])
        /// Nothing has been written yet, and this is where it would go.
        case unused
        /// It may be the one that was written to, which cannot be told until it is unlocked.
        case locked
    }

    /// What the choice was made under.
    struct Circumstances: Sendable {
        let note: FileStatus?
        let signalCount: Int
        let collectionChanges: Int
        let expiry: Deadline = Deadline(after: .milliseconds(500))

        init(note: FileStatus?, _ events: ProviderEvents) {
            self.note = note
            signalCount = events.signalCount
            collectionChanges = events.collectionChanges
        }
    }

    let path: String
    let standing: Standing
    let circumstances: Circumstances
    /// Whether the pending changes' key and the note have been checked against it.
    let isClaimed: Atomic<Bool> = Atomic(false)
    private let isDoubted: Atomic<Bool> = Atomic(false)

    init(_ path: String, _ standing: Standing, under circumstances: Circumstances) {
        self.path = path
        self.standing = standing
        self.circumstances = circumstances
    }

    /// Whether the choice still holds. A change of the default collection is not always announced, so a choice that
    /// rests on no item is soon made again.
    func holds(note: FileStatus?, _ events: ProviderEvents) -> Bool {
        guard !isDoubted.load(ordering: .relaxed), note == circumstances.note else { return false }
        if case .own = standing { return events.collectionChanges == circumstances.collectionChanges }
        return events.signalCount == circumstances.signalCount && !circumstances.expiry.hasPassed
    }

    /// Gives the choice up, and returns the error that has the call run again on a new one.
    func doubt() -> BusError {
        isDoubted.store(true, ordering: .relaxed)
        return BusError(name: "NoSuchObject", description: "its collections keep changing")
    }
}
#endif
