#if Sodium
import Keyberth

extension Keyset {
    func rowID(_ id: SecretID) -> [UInt8] { hash("i\(id.service)\0\(id.account)") }
    func hash(service: String) -> [UInt8] { hash("s\(service)") }
    func hash(account: String) -> [UInt8] { hash("a\(account)") }

    /// Whether a row that does not open was a journal entry. Either column may be what is damaged.
    func wasEntry(_ row: SealedRow) -> Bool {
        row.kind == RowKind.journal.rawValue || row.kind == RowKind.pendingJournal.rawValue
            || row.service == hash(service: SecretID.journalService)
    }

    /// A row with its names and details sealed, and no value yet.
    func row(for id: SecretID, kind: RowKind, details: SecretDetails, payload: [UInt8], version: Int64)
        -> SealedRow
    {
        let writer: RecordWriter = RecordWriter()
        // Release 1.0.0 would hand out an item that requires presence, and so must not be able to read it.
        writer.byte(details.requiresPresence ? 2 : 1)
        writer.field(id.service)
        writer.field(id.account)
        details.write(to: writer)
        writer.field(payload)
        var row: SealedRow = SealedRow(
            id: rowID(id), service: hash(service: id.service), account: hash(account: id.account), kind: kind.rawValue,
            version: version, details: [], value: [])
        row.details = Cipher.seal(writer.secret(), key: detailsKey, binding: row.binding + [kind.sealedByte])
        return row
    }

    /// A row that only this module knows of. To every release it is a record of class D, which a rekey takes along.
    func bookkeepingRow(for id: SecretID, payload: [UInt8]) throws -> SealedRow {
        let details: SecretDetails = SecretDetails(protection: .always, thisDeviceOnly: false)
        var row: SealedRow = row(
            for: id, kind: .indexEntry, details: details, payload: payload, version: SecretVersion.random().stored)
        row.value = try seal(
            Secret(""), for: row, details: details, key: key(for: details, in: alwaysKeys, hasTwoClasses: false))
        return row
    }

    /// Seals a value for `row`. Class B takes no key: it is boxed to the public one.
    func seal(_ value: Secret, for row: SealedRow, details: SecretDetails, key: Secret?) throws -> [UInt8] {
        if let key, details.protection != .writableWhenLocked {
            return Cipher.seal(value, key: key, binding: row.valueBinding(details))
        }
        let publicKey: Secret = try self.key(for: details, in: publicKeys, hasTwoClasses: false)
        guard details.protection == .writableWhenLocked, let box = SealedBox.seal(value, to: publicKey.revealBytes())
        else {
            throw StoreError(.damaged, "The store's class B key is unusable. Restore a backup.")
        }
        // Anyone can make a box, so the metadata key vouches for it.
        return Cipher.seal(Secret(bytes: box), key: detailsKey, binding: row.valueBinding(details))
    }

    private func hash(_ text: String) -> [UInt8] { Sodium.hash(Array(text.utf8), key: indexKey, size: 16) }
}

extension SecretID {
    static let journalService: String = reservedPrefix + "journal"

    var isBookkeeping: Bool { AttributeIndex.isEntry(self) || self == SealedEventLog.formerKeys }

    static func journal(_ account: AccountID) -> SecretID {
        SecretID(checkedService: journalService, account: account.description)
    }
}
#endif
