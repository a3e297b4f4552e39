#if Sodium
import Keyberth

/// A store's wrapped keys, as its header holds them.
///
/// It is written in version 1 whenever that can say it all. Release 1.0.0 refuses version 2, and so cannot drop a
/// recovery slot in a rekey.
struct KeyHeader: Sendable {
    /// One set of keys.
    struct Entry: Sendable {
        let epoch: Int64
        /// The slot of the key source, and then those of recovery codes.
        var slots: [Slot]
        /// The metadata and class D seeds under the device key. Empty in a shared store.
        var underDeviceKey: [UInt8]
        /// The class B public keys, under the metadata key so that nobody can put their own in.
        /// The store's ``Ownership`` follows them.
        var publicKeys: [UInt8]
        /// The device key that the records are under, sealed with the machine's. It is empty if they are the same.
        var wrappedDeviceKey: [UInt8] = []
        /// Whether that is another machine's key, or another source's, until the rekey that ends a move.
        var isMoving: Bool = false
        /// What a later release has added.
        var unknown: [UInt8] = []

        /// Whether the next rekey ends the device key's use, so that a recovery slot may hold it.
        var hasOwnDeviceKey: Bool { !wrappedDeviceKey.isEmpty && !isMoving }
        var sourceSlot: Slot? { slots.first { $0.kind != .recovery } }
        var recoverySlots: [Slot] { slots.filter { $0.kind == .recovery } }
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
        let version: UInt8 = try reader.version(upTo: 2)
        current = try Entry(from: &reader, version: version)
        next = try reader.flag() ? try Entry(from: &reader, version: version) : nil
        try reader.end()
        guard current.epoch == stored.epoch else { throw damage }
    }

    var stored: StoredHeader {
        let version: UInt8 = max(current.version, next?.version ?? 1)
        let writer: RecordWriter = RecordWriter()
        writer.byte(version)
        current.write(to: writer, version: version)
        writer.flag(next != nil)
        next?.write(to: writer, version: version)
        let body: [UInt8] = writer.plainBytes()
        return StoredHeader(epoch: current.epoch, bytes: body + Self.checksum(body))
    }

    static func checksum(_ body: [UInt8]) -> [UInt8] { Sodium.hash(body, key: Secret(""), size: 16) }
}

extension KeyHeader.Entry {
    fileprivate init(from reader: inout RecordReader, version: UInt8) throws {
        epoch = Int64(truncatingIfNeeded: try reader.word())
        slots = []
        for _ in 0..<(try reader.count()) { slots.append(try KeyHeader.Slot(from: &reader, version: version)) }
        underDeviceKey = try reader.bytes()
        publicKeys = try reader.bytes()
        guard version > 1 else { return }
        (wrappedDeviceKey, isMoving, unknown) = (try reader.bytes(), try reader.flag(), try reader.bytes())
    }

    fileprivate var version: UInt8 {
        wrappedDeviceKey.isEmpty && !isMoving && unknown.isEmpty
            && slots.allSatisfy { $0.kind == .plain && $0.unknown.isEmpty }
            ? 1 : 2
    }

    fileprivate func write(to writer: RecordWriter, version: UInt8) {
        writer.word(UInt64(truncatingIfNeeded: epoch))
        writer.count(slots.count)
        for slot in slots { slot.write(to: writer, version: version) }
        writer.field(underDeviceKey)
        writer.field(publicKeys)
        guard version > 1 else { return }
        writer.field(wrappedDeviceKey)
        writer.flag(isMoving)
        writer.field(unknown)
    }
}
#endif
