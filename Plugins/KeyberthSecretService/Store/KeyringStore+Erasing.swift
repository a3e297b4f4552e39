#if SecretService
import Glibc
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
        let wasUsed: Bool = try await note.remove() || pendingKey.hasFile
        try await BlockingQueue(folder).perform(within: context.timeout) { [self] _ in
            try removeFiles(wasUsed: wasUsed)
        }
    }

    /// Removes the files that are certainly this store's. Erasing the app's files decides about any others.
    private func removeFiles(wasUsed: Bool) throws {
        let subfolders: [String] = [pending.marks, pending.path, names.path]
        var files: [String] = [pendingKey.path, pendingKey.replacedPath, "\(folder)/lock-state"]
        if wasUsed { files.append("\(folder)/locks") }
        for path in subfolders where try FileStatus.of(path)?.isFolder == true {
            files += try Folder.names(in: path).filter { name in
                wasUsed && name.count >= 32 && name.allSatisfy { $0.isHexDigit || $0 == "-" }
            }.map { "\(path)/\($0)" }
        }
        for file in files where try FileStatus.of(file)?.isRegular == true { try Folder.remove(file) }
        // A folder that still holds something stays.
        for path in subfolders + [spareFolder, folder] where wasUsed { rmdir(path) }
    }
}
#endif
