#if Sodium
import Keyberth

/// What a row is for. It is all that the storage learns of it, besides its size and when it is used.
enum RowKind: Int, Sendable {
    /// A secret item, or one of Keyberth's keys.
    case item = 0
    case snapshot = 1
    /// A record that a journal entry names, and that is read along with it.
    case journaled = 2
    case journal = 3
    /// A journal entry with pending work. These must be found without a scan.
    case pendingJournal = 4

    init(of id: SecretID) {
        switch id.category {
        case .item: self = .item
        case .snapshot: self = .snapshot
        case .journaled: self = .journaled
        }
    }
}
#endif
