#if SecretService
import Keyberth
import KeyberthSystem

extension KeyringStore: ErasableStore {
    /// Needs the keyring open. Other clients' items stay, unless their removal was already accepted.
    func erase() async throws {
        try await withItems { items in
            _ = try await finishPending(in: items)
            for item in try await items.own().oldestFirst() + spoolKey.items(in: items.keyring) {
                try await items.keyring.delete(item)
            }
        }
        // Processes that are running keep the flag's old file mapped.
        try flag.set(.unlocked)
        try await performFileWork(on: folder, within: context.timeout) { [folder] call in
            _ = try FolderSweep([(folder, OwnFiles.keyring)], for: call).remove()
        }
    }
}
#endif
