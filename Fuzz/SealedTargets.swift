@testable import Keyberth
@testable import KeyberthBackup
@testable import KeyberthSealing

/// What stands behind a checksum or a cipher. No mutation gets past those, so these targets add them to the input.
extension FuzzTarget {
    static let sealedTargets: [FuzzTarget] = [keyHeader, sealedRow, exportHeader, exportRecord]

    private static let key: Secret = Sodium.randomKey()
    private static let root: RootKeys = RootKeys()
    private static let entry: KeyHeader.Entry = root.entry(
        slot: root.filling(KeyHeader.Slot(source: "passphrase", stretch: PassphraseStretch()), key: key), deviceKey: key
    )
    private static let keyset: Result<Keyset, any Error> = Result {
        try Keyset(entry, base: root.keys(.base, deviceKey: nil), deviceKey: .success(key))
    }

    private static let keyHeader: FuzzTarget = FuzzTarget(name: "key-header") {
        var second: KeyHeader.Entry = entry
        second.slots = [
            root.filling(KeyHeader.Slot(kind: .hardware, source: "tpm:1.AA==.AA==.AA==", detail: [1]), key: key),
            root.filling(KeyHeader.Slot(kind: .recovery, source: "recovery:0f5a0f5a", detail: Array(1...40)), key: key),
        ]
        (second.wrappedDeviceKey, second.unknown) = (Array(1...72), [1])
        let headers: [KeyHeader] = [entry, second].flatMap { current in
            [nil, entry].map { KeyHeader(current: current, next: $0) }
        }
        try require("the seeds are of both versions") { Set(headers.map { $0.stored.bytes[0] }) == [1, 2] }
        return headers.map { Array($0.stored.bytes.dropLast(16)) }
    } run: { bytes in
        var reader: RecordReader = RecordReader(Secret(bytes: bytes.dropFirst()), of: "input")
        let epoch: Int64 = Int64(truncatingIfNeeded: (try? reader.word()) ?? 0)
        let header: KeyHeader = try KeyHeader(
            StoredHeader(epoch: epoch, bytes: bytes + KeyHeader.checksum(bytes)), of: "input")
        for slot in header.current.slots { _ = (slot.handle, RootKeys(opening: slot, epoch: epoch, with: key)) }
        _ = try? Keyset(header.current, base: root.keys(.base, deviceKey: nil), deviceKey: .success(key))
        try require("a header reads back as written") {
            try KeyHeader(header.stored, of: "output").stored.bytes == header.stored.bytes
        }
    }

    private static let sealedRow: FuzzTarget = FuzzTarget(name: "sealed-row") {
        let keyset: Keyset = try Self.keyset.get()
        let row: SealedRow = keyset.row(
            for: try SecretID(service: "s", account: "a"), kind: .item, details: sampleDetails, payload: [1], version: 1
        )
        return [Cipher.open(row.details, key: keyset.detailsKey, binding: row.binding + [0])?.revealBytes() ?? []]
    } run: { bytes in
        let keyset: Keyset = try Self.keyset.get()
        var row: SealedRow = SealedRow(
            id: [1], service: [], account: [], kind: 0, version: 1, details: bytes, value: bytes)
        try require("forged details do not open") { try OpenRow(row, keyset: keyset) == nil }
        row.details = Cipher.seal(Secret(bytes: bytes), key: keyset.detailsKey, binding: row.binding + [0])
        let opened: OpenRow? = try OpenRow(row, keyset: keyset)
        try require("a forged value does not open") { opened != nil && opened?.open(with: key) == nil }
    }

    private static let export: String = "Tests/Fixtures/export/version-1.kbx"

    /// The header, and the framing of the records after it, under a key that opens none of them.
    private static let exportHeader: FuzzTarget = FuzzTarget(name: "export-header") {
        try files(export)
    } run: { bytes in
        let header: BackupHeader = try BackupHeader(parsing: Array(bytes.prefix(BackupHeader.size)))
        var rest: ArraySlice<UInt8> = bytes.dropFirst(BackupHeader.size)
        let reader: BackupReader? = try? BackupReader(header: header, key: key) { count in
            defer { rest = rest.dropFirst(count) }
            return Array(rest.prefix(count))
        }
        try require("a wrong key opens nothing") { reader == nil }
    }

    private static let exportRecord: FuzzTarget = FuzzTarget(name: "export-record") {
        let session: SessionRecord = SessionRecord(AuthSession(accessToken: Secret("a"), refreshToken: Secret("r")))
        let records: [BackupRecord] = [
            .start(app: "com.example.walks"), .end, .session(try AccountID("ada"), Generation(), session),
            .item(try SecretID(service: "s", account: "a"), sampleDetails, value: Secret("1234")),
        ]
        return try records.map { try $0.encoded().revealBytes() }
    } run: { bytes in
        let written: Secret = try BackupRecord(decoding: Secret(bytes: bytes)).encoded()
        try require("a record reads back as written") { try BackupRecord(decoding: written).encoded() == written }
    }
}
