#if Sodium
import Keyberth

/// What a lookup found.
enum FoundRow: Sendable {
    case absent
    case damaged(version: Int64)
    case row(OpenRow)
    case journal(JournalEntry, version: Int64)

    var size: Int { if case .row(let row) = self { row.size } else { 250 } }

    /// What a journal makes of it.
    var entry: JournalEntry? {
        switch self {
        case .absent: nil
        case .journal(let entry, _): entry
        case .damaged, .row: .damaged
        }
    }

    var version: Int64 {
        switch self {
        case .absent: 0
        case .damaged(let version), .journal(_, let version): version
        case .row(let row): row.version
        }
    }

    /// What a change expects of it. Damage can leave a version of zero or less, which no expectation would match.
    var expectation: SecretVersion? {
        if case .absent = self { return .absent }
        return version > 0 ? SecretVersion(stored: version) : nil
    }

    init(_ row: SealedRow, keyset: Keyset) throws {
        self = try OpenRow(row, keyset: keyset).map(FoundRow.init) ?? .damaged(version: row.version)
    }

    init(_ row: OpenRow) throws {
        self =
            row.id.service == SecretID.journalService
            ? .journal(try JournalEntry(encoded: row.payload), version: row.version) : .row(row)
    }
}
#endif
