/// An app's own name for a secret, usually a case of an enum with `String` raw values.
///
/// ```swift
/// enum Key: String, SecretName { case apiKey, database }
/// try await stores.secrets.save(credentials, for: Key.database)
/// ```
public protocol SecretName: Sendable {
    /// The item's account name within ``SecretItems/defaultService``.
    var secretName: String { get }
    /// How the item is stored. The default leaves everything to the configuration.
    var secretOptions: SecretOptions { get }
}

extension SecretName {
    /// Leaves everything to the configuration.
    public var secretOptions: SecretOptions { SecretOptions() }
}

extension SecretName where Self: RawRepresentable, RawValue == String {
    /// The raw value.
    public var secretName: String { rawValue }
}

extension SecretItems {
    /// Reads the bytes stored under a typed key.
    public func read(_ key: some SecretName) async throws -> ReadOutcome<Secret> {
        try await read(id(of: key)).map(\.value)
    }

    /// Reads and decodes a value stored under a typed key.
    public func read<Value: Decodable & Sendable>(_ key: some SecretName, as type: Value.Type) async throws
        -> ReadOutcome<Value>
    {
        try await read(id(of: key), as: type)
    }

    /// Stores bytes under a typed key.
    public func save(_ value: Secret, for key: some SecretName) async throws {
        try await save(value, for: id(of: key), options: key.secretOptions)
    }

    /// Stores a value, as JSON, under a typed key.
    public func save(_ value: some Encodable, for key: some SecretName) async throws {
        try await save(Secret(encoding: value, of: "secret"), for: key)
    }

    /// Removes what is stored under a typed key.
    public func remove(_ key: some SecretName) async throws { try await remove(id(of: key)) }

    func id(of key: some SecretName) throws -> SecretID {
        try SecretID(service: defaultService, account: key.secretName)
    }
}
