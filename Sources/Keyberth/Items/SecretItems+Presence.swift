extension SecretItems {
    /// Reads an item, and first has the user authenticate if it requires presence and `allowingPrompt` is true.
    ///
    /// Each read asks anew, and waits for as long as the prompt does. An item that is missing or locked asks nothing.
    public func read(_ id: SecretID, allowingPrompt: Bool) async throws -> ReadOutcome<StoredSecret> {
        let unasked: ReadOutcome<StoredSecret> = try await read(id)
        guard allowingPrompt, case .temporarilyUnavailable(.promptNotAllowed) = unasked else { return unasked }
        do { try await confirmPresence() } catch { return try ReadOutcome(catching: error) }
        // The store may have been locked, or the item changed, while the prompt was open.
        return try await readAny(id)
    }

    /// Reads the bytes stored under a typed key, and may have the user authenticate first.
    public func read(_ key: some SecretName, allowingPrompt: Bool) async throws -> ReadOutcome<Secret> {
        try await read(id(of: key), allowingPrompt: allowingPrompt).map(\.value)
    }

    package func confirmPresence() async throws {
        guard let authenticate else { throw Self.noPresenceCheck }
        try await StoreError.translatingAsync(authenticate)
    }

    static let noPresenceCheck: StoreError = StoreError(
        .unsupported, "The item requires presence, and no plugin can check that. The program must pass .polkit.")
}
