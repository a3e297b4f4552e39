/// Reads what ``RecordWriter`` wrote. A record that is cut short is a damage error, never a crash.
package struct RecordReader {
    private let record: Secret
    private let subject: String
    private var offset: Int = 0

    /// `subject` completes "The … is damaged".
    package init(_ record: Secret, of subject: String) {
        self.record = record
        self.subject = subject
    }

    package var damage: StoreError {
        StoreError(.damaged, "The \(subject) is damaged. Write it again, remove it, or restore a backup.")
    }

    package var isAtEnd: Bool { offset == record.count }

    /// Reads the format version, which must be from 1 to `latest`.
    @discardableResult
    package mutating func version(upTo latest: UInt8 = 1) throws -> UInt8 {
        let version: UInt8 = try byte()
        guard version > 0 else { throw damage }
        guard version <= latest else { throw StoreError.newerFormat(subject, version: Int(version)) }
        return version
    }

    package mutating func byte() throws -> UInt8 { try integer() }
    package mutating func flag() throws -> Bool { try byte() != 0 }
    package mutating func count() throws -> Int { Int(try integer() as UInt32) }
    package mutating func word() throws -> UInt64 { try integer() }

    /// The next field. It shares the record's memory.
    package mutating func secret() throws -> Secret { record.slice(try take(try count())) }
    package mutating func bytes() throws -> [UInt8] { try secret().revealBytes() }

    package mutating func text() throws -> String {
        guard let text = try secret().revealText() else { throw damage }
        return text
    }

    package func end() throws {
        guard isAtEnd else { throw damage }
    }

    private mutating func integer<Value: FixedWidthInteger & BitwiseCopyable>() throws -> Value {
        let start: Int = try take(MemoryLayout<Value>.size).lowerBound
        return Value(littleEndian: record.withBytes { $0.loadUnaligned(fromByteOffset: start, as: Value.self) })
    }

    private mutating func take(_ size: Int) throws -> Range<Int> {
        guard size <= record.count - offset else { throw damage }
        offset += size
        return offset - size..<offset
    }
}
