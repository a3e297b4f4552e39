public import Keyberth

/// For a backend that stores the details as they are, whatever later releases add to them.
extension SecretDetails {
    /// Reads what ``encoded`` gave, and ignores any bytes after it. `subject` completes "The … is damaged".
    public init(encoded bytes: Secret, of subject: String) throws {
        var reader: RecordReader = RecordReader(bytes, of: subject)
        try self.init(from: &reader)
    }

    /// The details as bytes to store.
    public var encoded: [UInt8] {
        let writer: RecordWriter = RecordWriter()
        write(to: writer)
        return writer.plainBytes()
    }
}
