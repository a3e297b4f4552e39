#if SecretService
/// A D-Bus value, of the types that the Secret Service, logind, polkit and the portal use.
public enum BusValue: Sendable, Equatable {
    case bool(Bool)
    case int32(Int32)
    case uint32(UInt32)
    case int64(Int64)
    case uint64(UInt64)
    /// The position of a file among those that a call sends.
    case file(Int32)
    case string(String)
    case path(String)
    case bytes([UInt8])
    /// `of` is the elements' signature, which an empty array needs.
    case array([BusValue], of: String)
    /// A dictionary with string keys. `of` is the values' signature.
    case dictionary([String: BusValue], of: String)
    case structure([BusValue])
    indirect case variant(BusValue)

    public init(paths: [String]) { self = .array(paths.map(BusValue.path), of: "o") }
    public init(strings: [String: String]) { self = .dictionary(strings.mapValues(BusValue.string), of: "s") }

    /// A member of a structure.
    public subscript(index: Int) -> BusValue {
        get throws {
            guard case .structure(let members) = content, members.indices.contains(index) else {
                throw BusError.malformed
            }
            return members[index]
        }
    }

    public func flag() throws -> Bool {
        guard case .bool(let value) = content else { throw BusError.malformed }
        return value
    }

    public func number() throws -> UInt64 {
        switch content {
        case .uint32(let value): return UInt64(value)
        case .uint64(let value): return value
        default: throw BusError.malformed
        }
    }

    /// A string or an object path.
    public func text() throws -> String {
        switch content {
        case .string(let text), .path(let text): return text
        default: throw BusError.malformed
        }
    }

    /// An object path, which is known to be valid and can be sent back.
    public func objectPath() throws -> String {
        guard case .path(let path) = content else { throw BusError.malformed }
        return path
    }

    public func elements() throws -> [BusValue] {
        guard case .array(let elements, _) = content else { throw BusError.malformed }
        return elements
    }

    public func entries() throws -> [String: BusValue] {
        guard case .dictionary(let entries, _) = content else { throw BusError.malformed }
        return entries
    }

    private var content: BusValue { if case .variant(let inner) = self { inner.content } else { self } }
}
#endif
