#if Sodium
import Keyberth
package import KeyberthSealing

/// The unencrypted start of an export. Every chunk is bound to it.
package struct BackupHeader: Sendable {
    package static let size: Int = 65
    static let magic: [UInt8] = Array("KBEXPORT".utf8)
    /// Stretching a passphrase is slow on purpose, whatever the store's time-out is.
    static let stretchTimeout: Duration = .seconds(60)

    package let stretch: PassphraseStretch
    let streamHeader: [UInt8]
    let bytes: [UInt8]

    /// Version 2 may hold what is kept to a device or requires presence.
    init(version: UInt8, stretch: PassphraseStretch, streamHeader: [UInt8]) {
        self.stretch = stretch
        self.streamHeader = streamHeader
        let writer: RecordWriter = RecordWriter()
        writer.byte(version)
        stretch.write(to: writer)
        writer.field(streamHeader)
        bytes = Self.magic + writer.plainBytes()
    }

    /// Reads the first ``size`` bytes of a file.
    package init(parsing bytes: [UInt8]) throws {
        guard bytes.starts(with: Self.magic) else {
            throw StoreError(.invalidInput, "The file is not a Keyberth export. Give one that `keyberth export` wrote.")
        }
        var reader: RecordReader = RecordReader(Secret(bytes: bytes.dropFirst(Self.magic.count)), of: "export")
        do {
            try reader.version(upTo: 2)
            stretch = try PassphraseStretch(from: &reader)
            streamHeader = try reader.bytes()
            try reader.end()
        } catch let error as StoreError where error.code == .damaged {
            throw BackupRecord.damage
        }
        self.bytes = bytes
    }
}
#endif
