#if SecretService
import Glibc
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
        // Processes that are running keep the flag's old file mapped.
        try flag.set(.unlocked)
        let files: [String] = [
            pending.marks, note.spare, pending.path, names.path, spoolKey.replacedPath, spoolKey.path, note.main,
            "\(folder)/lock-state", "\(folder)/locks",
        ]
        try await performFileWork(on: folder, within: context.timeout) { [folder, spareFolder] _ in
            for file in files { try Folder.remove(file) }
            for folder in [folder, spareFolder] {
                for name in try Folder.names(in: folder) where AtomicFile.isDraft(name) {
                    try Folder.remove("\(folder)/\(name)")
                }
                // It stays if another program has put something there.
                rmdir(folder)
            }
        }
    }
}
#endif
