#if SecretService
import Keyberth
import KeyberthSystem

extension KeyringStore: ErasableStore {
    /// Needs the keyring open, or deleted. Other clients' items stay, unless their removal was already accepted or
    /// they stand in for one of ours.
    func erase() async throws {
        if try await !isLostForGood() {
            try await withItems { items in
                _ = try await finishPending(in: items)
                let doomed: [KeyringItem] = try await items.own().oldestFirst() + items.updatedByOthers()
                for item in try await doomed + spoolKey.items(in: items.keyring) {
                    try await items.keyring.delete(item)
                }
            }
        }
        // Processes that are running go by the flag's last state while its file is gone.
        try flag.set(.unlocked)
        try await performFileWork(on: folder, within: context.timeout) { [folder, spareFolder] call in
            // What is in the key folder would otherwise tell of a loss in the data folder.
            _ = try FolderSweep([(spareFolder, OwnFiles.keyringSpares)], for: call).remove()
            _ = try FolderSweep([(folder, OwnFiles.keyring)], for: call).remove()
        }
    }
}
#endif
