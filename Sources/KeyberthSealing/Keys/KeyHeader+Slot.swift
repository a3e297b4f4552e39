#if Sodium
import Keyberth

extension KeyHeader {
    /// The root keys, wrapped for one key source or one recovery code.
    struct Slot: Equatable, Sendable {
        enum Kind: UInt8 {
            /// The device key is a file, if there is one.
            case plain
            /// The source gives the device key too.
            case hardware
            case recovery
        }

        var kind: Kind = .plain
        /// The source's name, and then a colon and its handle if it has one.
        let source: String
        /// Nil unless the slot takes a passphrase or a PIN.
        var stretch: PassphraseStretch?
        var wrapped: [UInt8] = []
        /// The handle of a hardware key with a PIN, or a recovery code's sealed public key.
        var detail: [UInt8] = []
        /// What a later release has added.
        var unknown: [UInt8] = []

        var sourceName: String { String(decoding: source.utf8.prefix { $0 != UInt8(ascii: ":") }, as: UTF8.self) }
        var handle: String { String(decoding: source.utf8.dropFirst(sourceName.utf8.count + 1), as: UTF8.self) }

        func write(to writer: RecordWriter, version: UInt8) {
            writer.field(source)
            writer.flag(stretch != nil)
            stretch?.write(to: writer)
            writer.field(wrapped)
            guard version > 1 else { return }
            writer.byte(kind.rawValue)
            writer.field(detail)
            writer.field(unknown)
        }
    }
}

extension KeyHeader.Slot {
    init(from reader: inout RecordReader, version: UInt8) throws {
        source = try reader.text()
        stretch = try reader.flag() ? try PassphraseStretch(from: &reader) : nil
        wrapped = try reader.bytes()
        guard version > 1 else { return }
        guard let known = Kind(rawValue: try reader.byte()) else { throw reader.damage }
        (kind, detail, unknown) = (known, try reader.bytes(), try reader.bytes())
    }
}
#endif
