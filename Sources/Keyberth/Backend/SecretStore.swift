/// The one protocol that a secret backend must implement. Sessions, snapshots and items are built on it.
///
/// Every call has a deadline and honours cancellation. An acknowledged write survives `kill -9`, and a reader in any
/// process gets the whole latest value. Further abilities are further protocols, such as ``LockableStore``.
public protocol SecretStore: Sendable {
    /// What the backend enforces. It refuses the rest.
    var capabilities: Capabilities { get }

    /// Reads a secret. The answer is `missing` only if the store could be consulted and holds none.
    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret>

    /// Adds or replaces a secret in one step. Values of up to 1,088 KiB must fit: 1 MiB and Keyberth's envelope.
    ///
    /// With an `expected` version, it throws ``StoreError/Code/conflict`` unless that is the current one.
    @discardableResult
    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion

    /// Removes a secret. Succeeds when there is none or it is damaged, and while the store is locked.
    ///
    /// With an `expected` version, it throws ``StoreError/Code/conflict`` unless that is the current one.
    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws

    /// Lists secrets without reading their values; nil matches any name. Throws if the store cannot be consulted.
    func list(service: String?, account: String?) async throws -> [SecretListing]
}

/// A secret as a store returns it.
public struct StoredSecret: Sendable, Equatable {
    /// The secret's bytes.
    public let value: Secret
    /// What was stored with them.
    public let details: SecretDetails
    /// What to expect in a conditional write or removal.
    public let version: SecretVersion

    /// Makes the result of a read.
    public init(value: Secret, details: SecretDetails, version: SecretVersion) {
        self.value = value
        self.details = details
        self.version = version
    }
}

/// A secret without its value.
public struct SecretListing: Sendable, Hashable {
    /// The secret's identity.
    public let id: SecretID
    /// What was stored with it.
    public let details: SecretDetails

    /// Makes one row of a listing.
    public init(id: SecretID, details: SecretDetails) {
        self.id = id
        self.details = details
    }
}

extension SecretStore {
    /// A secret, or nil if it is missing or damaged. Throws if the store is unavailable.
    package func intact(_ id: SecretID) async throws -> StoredSecret? {
        do { return try await read(id).get() } catch let error as StoreError where error.code == .damaged { return nil }
    }
}
