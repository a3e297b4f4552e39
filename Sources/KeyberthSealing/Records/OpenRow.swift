#if Sodium
import Keyberth

/// A row whose names and details are decrypted and authenticated. Its value is still sealed under its class key.
final class OpenRow: Sendable {
    let id: SecretID
    let details: SecretDetails
    /// What a journal row holds, in place of a value.
    let payload: [UInt8]
    let version: Int64
    /// Its high byte is not sealed.
    let kind: Int
    let keyset: Keyset
    private let binding: [UInt8]
    private let value: [UInt8]

    /// Returns nil if the row is damaged, or was moved from another's place.
    init?(_ row: SealedRow, keyset: Keyset) throws {
        guard
            let plain = Cipher.open(
                row.details, key: keyset.detailsKey, binding: row.binding + [UInt8(truncatingIfNeeded: row.kind)])
        else { return nil }
        var reader: RecordReader = RecordReader(plain, of: "record")
        try reader.version(upTo: 2)
        id = SecretID(checkedService: try reader.text(), account: try reader.text())
        details = try SecretDetails(from: &reader)
        payload = try reader.bytes()
        version = row.version
        kind = row.kind
        self.keyset = keyset
        binding = row.valueBinding(details)
        value = row.value
    }

    var isIndexed: Bool { kind == RowKind(of: id.category, isIndexed: true).rawValue && id.category != .journaled }

    /// Its stored kind, unless damage has given it one that its name rules out. It then counts as not in the index.
    var fittingKind: RowKind {
        if id.isBookkeeping { return kind == RowKind.item.rawValue ? .item : .indexEntry }
        guard id.service == SecretID.journalService else { return RowKind(of: id.category, isIndexed: isIndexed) }
        return kind & 0xFF == RowKind.pendingJournal.rawValue ? .pendingJournal : .journal
    }

    /// Whether listings pass over it, because they go by its kind.
    var hasDamagedKind: Bool { kind != fittingKind.rawValue }

    var record: IndexedRecord {
        IndexedRecord(id: id, details: details, version: SecretVersion(stored: version), isIndexed: isIndexed)
    }

    /// Roughly the memory it takes.
    var size: Int {
        value.count + payload.count
            + details.attributes.reduce(400) { $0 + $1.key.utf8.count + $1.value.utf8.count + 96 }
    }

    /// The value, or nil if it is damaged.
    func open(with key: Secret) -> Secret? {
        guard details.protection == .writableWhenLocked else { return Cipher.open(value, key: key, binding: binding) }
        return Cipher.open(value, key: keyset.detailsKey, binding: binding).flatMap {
            SealedBox.open($0.revealBytes(), privateKey: key, isKey: id.isReserved)
        }
    }
}

extension SealedRow {
    /// Ties both sealed parts to this row, and to each other.
    var binding: [UInt8] { id + withUnsafeBytes(of: version.littleEndian, Array.init) }

    func valueBinding(_ details: SecretDetails) -> [UInt8] {
        binding + [details.protection.letter, details.thisDeviceOnly ? 1 : 0]
    }
}
#endif
