public import FoundationEssentials
import Keyberth
import KeyberthPluginKit

/// All of a suite's values at one moment.
public struct PreferenceValues: Sendable {
    var document: Document<JSONText>
    private(set) var hasChanged: Bool = false

    init(_ document: Document<JSONText>) { self.document = document }

    /// The names of the stored values, in order.
    public var names: [String] { document.names }

    /// The stored value, or else the key's default. A stored value of another type throws.
    public func value<Value>(for key: PreferenceKey<Value>) throws -> Value { try key.decode(stored(key.name)) }

    /// Adds or replaces a value. Dates are written in ISO 8601.
    public mutating func set<Value>(_ value: Value, for key: PreferenceKey<Value>) throws {
        try replace(with: JSONText(encoding: value, of: "preference \(PlainText.quoted(key.name))"), named: key.name)
    }

    /// Removes the stored value, so that the default applies again.
    public mutating func remove<Value>(_ key: PreferenceKey<Value>) throws { try replace(with: nil, named: key.name) }

    /// A stored value of any type as one line of JSON, or nil if there is none.
    public func json(named name: String) throws -> Data? { try stored(name).map { Data($0.bytes) } }

    /// Adds or replaces a value that is given as JSON, with its digits as they are. Nil removes it.
    public mutating func set(json: Data?, named name: String) throws {
        try replace(with: json.map { try JSONText(parsing: Array($0), of: "value") }, named: name)
    }

    func stored(_ name: String) throws -> JSONText? { document[try Self.checked(name)] }

    private mutating func replace(with json: JSONText?, named name: String) throws {
        let name: String = try Self.checked(name)
        guard document[name] != json else { return }
        if let json { try document.set(json, as: json.bytes, for: name) } else { document.remove(name) }
        hasChanged = true
    }

    private static func checked(_ name: String) throws -> String { try PlainText.name(name, of: "preference's name") }
}

extension PreferenceKey {
    func decode(_ json: JSONText?) throws -> Value {
        guard let json else { return defaultValue }
        return try json.decode(Value.self, of: "preference \(PlainText.quoted(name))")
    }
}
