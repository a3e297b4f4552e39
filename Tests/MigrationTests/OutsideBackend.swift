import Keyberth
import KeyberthTestSupport
import KeyberthTesting
import Synchronization

/// The backend `outside`, whose option `shelf` picks the store. Its journal is the one in files.
final class OutsideBackend: Sendable {
    private let shelves = Mutex<[String: InMemorySecretStore]>([:])

    var plugin: StorePlugin {
        StorePlugin(name: "outside") { context in
            try context.settings.checkOptions(known: ["shelf", "password", "retries"])
            return PlainStore(base: self.shelf(context.settings.options["shelf"] ?? "default"))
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
