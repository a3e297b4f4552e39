import KeyberthSystem

extension BackendContext {
    /// Whether the keyring store with its files under `subfolder` has put anything in a keyring.
    func wasKeyringWritten(in subfolder: String = ".") -> Bool {
        (try? FileStatus.of("\(dataFolder)/\(subfolder)/\(BuiltInBackend.keyring.trace)")) != nil
            || [dataFolder, keyFolder].contains {
                FileSignature.collectionNote.verdict(on: "\($0)/\(subfolder)/keyring/collection.json") == .own
            }
    }
}
