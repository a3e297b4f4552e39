import Keyberth
import KeyberthTesting

/// Hides the in-memory store's journal, so that it gets the files that any outside plugin would.
package struct PlainStore: SecretStore {
    package let base: InMemorySecretStore

    package init(base: InMemorySecretStore = InMemorySecretStore()) { self.base = base }

    package var capabilities: Capabilities { base.capabilities }

    package func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> { try await base.read(id) }

    package func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        try await base.write(value, to: id, details: details, expecting: expected)
    }

    package func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await base.remove(id, expecting: expected)
    }

    package func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await base.list(service: service, account: account)
    }
}
