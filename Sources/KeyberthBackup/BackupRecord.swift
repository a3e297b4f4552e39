#if Sodium
package import Keyberth

/// What one chunk of an export holds.
package enum BackupRecord: Equatable, Sendable {
    /// The first record.
    case start(app: String)
    /// An item, or a key of protected files.
    case item(SecretID, SecretDetails, value: Secret)
    case session(AccountID, Generation, SessionRecord, isDeviceOnly: Bool = false)
    /// The last record.
    case end

    /// Checks all that a store would check later, so that a file is refused whole or not at all.
    package init(decoding plain: Secret) throws {
        var reader: RecordReader = RecordReader(plain, of: "export")
        do {
            let kind: UInt8 = try reader.byte()
            switch kind {
            case 0:
                self = .start(app: try reader.text())
            case 1:
                let id: SecretID = try SecretID(service: try reader.text(), account: try reader.text())
                let details: SecretDetails = try SecretDetails(from: &reader)
                let value: Secret = try reader.secret()
                guard id.travelsAsItem, value.count <= Limits.secret else { throw Self.damage }
                self = .item(id, details, value: value)
            case 2, 4:
                let account: AccountID = try AccountID(try reader.text())
                guard let generation = Generation(try reader.text()) else { throw Self.damage }
                let record: SessionRecord = try SessionRecord(decoding: try reader.secret())
                guard record.spent == nil, (try? record.encoded()) != nil else { throw Self.damage }
                self = .session(account, generation, record, isDeviceOnly: kind == 4)
            case 3:
                self = .end
            default:
                throw Self.damage
            }
            try reader.end()
        } catch let error as StoreError where error.code != .newerFormat {
            throw Self.damage
        }
    }

    package func encoded() throws -> Secret {
        let writer: RecordWriter = RecordWriter()
        switch self {
        case .start(let app):
            writer.byte(0)
            writer.field(app)
        case .item(let id, let details, let value):
            writer.byte(1)
            writer.field(id.service)
            writer.field(id.account)
            details.write(to: writer)
            writer.field(value)
        case .session(let account, let generation, let record, let isDeviceOnly):
            writer.byte(isDeviceOnly ? 4 : 2)
            writer.field(account.description)
            writer.field(generation.description)
            writer.field(try record.encoded())
        case .end:
            writer.byte(3)
        }
        return writer.secret()
    }

    static let damage: StoreError = StoreError(.damaged, "The export is damaged or cut short. Use another copy of it.")
}
#endif
