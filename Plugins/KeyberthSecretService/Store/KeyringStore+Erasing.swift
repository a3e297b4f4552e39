#if SecretService
import Keyberth
import KeyberthPluginKit

extension KeyringStore: ErasableStore {
    /// Needs the keyring open, or deleted. Other clients' items stay, unless their removal was already accepted or
    /// they stand in for one of ours.
    func erase() async throws {
        if try await !isLostForGood() {
            try await withItems { items in
                _ = try await finishPending(in: items)
                let doomed: [KeyringItem] = try await items.own().oldestFirst() + items.updatedByOthers()
                for item in try await doomed + pendingKey.items(in: items.keyring) {
                    try await items.keyring.delete(item)
                }
            }
        }
        // Processes that are running go by the flag's last state while its file is gone.
        try flag.set(.unlocked)
        // With these gone the store is unused. The erasure of the app's files takes the rest.
        try await note.remove()
        try await BlockingQueue(folder).perform(within: context.timeout) { [pendingKey] _ in
            if try FileStatus.of(pendingKey.path)?.isRegular == true { try Folder.remove(pendingKey.path) }
        }
    }
}
#endif
