#if Sodium
import Keyberth

/// A store's wrapped keys, as its header holds them.
struct KeyHeader: Sendable {
    /// The root keys, wrapped under the key of one source.
    struct Slot: Sendable {
        let source: String
        /// Nil unless the source is a passphrase.
        let stretch: PassphraseStretch?
        let wrapped: [UInt8]
    }

    /// One set of keys.
    struct Entry: Sendable {
        let epoch: Int64
        var slots: [Slot]
        /// The metadata and class D seeds under the device key. Empty in a shared store.
        let underDeviceKey: [UInt8]
        /// The class B public keys, under the metadata key so that nobody can put their own in.
        /// The store's ``Ownership`` follows them.
        var publicKeys: [UInt8]
    }

    var current: Entry
    /// The keys that an unfinished rekey is moving to.
    var next: Entry?

    init(current: Entry, next: Entry? = nil) {
        self.current = current
        self.next = next
    }

    init(_ stored: StoredHeader, of storage: String) throws {
        let body: [UInt8] = Array(stored.bytes.dropLast(16))
        let damage: StoreError = StoreError(.damaged, "The key header of \(storage) is damaged. Restore a backup.")
        // Without the checksum, damage would be reported as a wrong passphrase.
        guard stored.bytes.suffix(16).elementsEqual(Self.checksum(body)) else { throw damage }
        var reader: RecordReader = RecordReader(Secret(bytes: body), of: "key header of \(storage)")
        try reader.version()
        current = try Entry(from: &reader)
        next = try reader.flag() ? try Entry(from: &reader) : nil
        try reader.end()
        guard current.epoch == stored.epoch else { throw damage }
    }

    var stored: StoredHeader {
        let writer: RecordWriter = RecordWriter()
        writer.byte(1)
        current.write(to: writer)
        writer.flag(next != nil)
        next?.write(to: writer)
        let body: [UInt8] = writer.plainBytes()
        return StoredHeader(epoch: current.epoch, bytes: body + Self.checksum(body))
    }

    static func checksum(_ body: [UInt8]) -> [UInt8] { Sodium.hash(body, key: Secret(""), size: 16) }
}

extension KeyHeader.Entry {
    fileprivate init(from reader: inout RecordReader) throws {
        epoch = Int64(truncatingIfNeeded: try reader.word())
        slots = []
        for _ in 0..<(try reader.count()) {
            let source: String = try reader.text()
            let stretch: PassphraseStretch? = try reader.flag() ? try PassphraseStretch(from: &reader) : nil
            slots.append(KeyHeader.Slot(source: source, stretch: stretch, wrapped: try reader.bytes()))
        }
        underDeviceKey = try reader.bytes()
        publicKeys = try reader.bytes()
    }

    fileprivate func write(to writer: RecordWriter) {
        writer.word(UInt64(truncatingIfNeeded: epoch))
        writer.count(slots.count)
        for slot in slots {
            writer.field(slot.source)
            writer.flag(slot.stretch != nil)
            slot.stretch?.write(to: writer)
            writer.field(slot.wrapped)
        }
        writer.field(underDeviceKey)
        writer.field(publicKeys)
    }
}
#endif
