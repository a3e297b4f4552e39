#if Sodium
/// One record as a storage holds it. Its three hashes are keyed, and have 16 bytes each.
public struct SealedRow: Hashable, Sendable {
    /// The primary key.
    public var id: [UInt8]
    /// A hash to find the row by.
    public var service: [UInt8]
    /// Another hash to find it by.
    public var account: [UInt8]
    /// A number from 0 to 32,767 to find it by. A write may change it.
    public var kind: Int
    /// Positive, and random at each write.
    public var version: Int64
    /// The names and details, encrypted.
    public var details: [UInt8]
    /// The value, encrypted. It may have a little more than 1 MiB.
    public var value: [UInt8]

    /// Makes a row from what was stored.
    public init(
        id: [UInt8], service: [UInt8], account: [UInt8], kind: Int, version: Int64, details: [UInt8], value: [UInt8]
    ) {
        self.id = id
        self.service = service
        self.account = account
        self.kind = kind
        self.version = version
        self.details = details
        self.value = value
    }
}
#endif
