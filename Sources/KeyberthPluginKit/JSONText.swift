import Keyberth

/// One JSON value, which keeps the order of its members and the digits of its numbers.
/// In each call, `subject` names the value in errors, which never quote it.
public struct JSONText: Hashable, Sendable {
    let json: JSON

    init(_ json: JSON) { self.json = json }

    /// Parses JSON as people save it: in UTF-8 or UTF-16, with comments and trailing commas.
    /// It may nest 64 deep, and by `wrapping` levels more if it wraps values that do.
    public init(parsing bytes: [UInt8], of subject: String, wrapping: Int = 0) throws {
        json = try JSON(parsing: bytes, of: subject, depth: Limits.jsonDepth + min(max(wrapping, 0), 8))
    }

    /// Encodes a value, with sorted keys and dates in ISO 8601.
    public init(encoding value: some Encodable, of subject: String) throws {
        json = try JSON(encoding: value, of: subject)
    }

    /// The value as one line of strict JSON, in UTF-8.
    public var bytes: [UInt8] { json.bytes }

    /// The members in their order, or nil if it is not an object.
    public var members: [(name: String, value: JSONText)]? { json.members?.map { ($0.key, JSONText($0.value)) } }

    /// Decodes the value.
    public func decode<Value: Decodable>(_ type: Value.Type, of subject: String) throws -> Value {
        try json.decode(type, of: subject)
    }
}
