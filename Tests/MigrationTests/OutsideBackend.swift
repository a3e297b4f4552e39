import Keyberth
import KeyberthTesting
import Synchronization

/// The backend `outside`, whose option `shelf` picks the store. Its journal is the one in files.
final class OutsideBackend: Sendable {
    private struct Plain: SecretStore {
        let base: InMemorySecretStore

        var capabilities: Capabilities { base.capabilities }

        func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> { try await base.read(id) }

        func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
            async throws -> SecretVersion
        {
            try await base.write(value, to: id, details: details, expecting: expected)
        }

        func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
            try await base.remove(id, expecting: expected)
        }

        func list(service: String?, account: String?) async throws -> [SecretListing] {
            try await base.list(service: service, account: account)
        }
    }

    private let shelves = Mutex<[String: InMemorySecretStore]>([:])

    var plugin: StorePlugin {
        StorePlugin(name: "outside") { context in
            try context.settings.checkOptions(known: ["shelf", "password", "retries"])
            return Plain(base: self.shelf(context.settings.options["shelf"] ?? "default"))
        }
    }

    func shelf(_ name: String) -> InMemorySecretStore {
        shelves.withLock { shelves in
            let store = shelves[name] ?? InMemorySecretStore()
            shelves[name] = store
            return store
        }
    }
}
