/// Decides what a target can hold, and with which details.
struct Admission: Sendable {
    let target: SessionStorage
    let includesDeviceOnly: Bool

    /// The details to write with, or why the record cannot move.
    func details(of id: SecretID, _ stored: SecretDetails) -> Result<SecretDetails, StoreError> {
        let capabilities: Capabilities = target.store.capabilities
        var details: SecretDetails = stored
        if stored.thisDeviceOnly, capabilities.thisDeviceOnly == .unsupported {
            guard includesDeviceOnly else { return .failure(Self.deviceOnly) }
            details.thisDeviceOnly = false
        }
        // A session's protection is whatever the configuration says, as at any other save.
        if id.generation != nil { return .success(target.details(with: ExpiryHint(in: stored))) }
        if id.category == .browser {
            guard target.indexed != nil else { return .failure(Self.noBrowserSessions) }
            guard id.isBrowserSession else { return .success(stored) }
            details = target.details
            details.attributes = stored.attributes
            return .success(details)
        }
        do {
            try capabilities.check(details)
            return .success(details)
        } catch {
            return .failure(error as? StoreError ?? StoreError(.unsupported, "The target cannot hold it."))
        }
    }

    /// The details of a session or a file key. Neither may stay behind, so this refuses the whole migration instead.
    @discardableResult
    func requiredDetails(of id: SecretID, _ stored: SecretDetails) throws -> SecretDetails {
        try details(of: id, stored).mapError { error in
            StoreError(.unsupported, "Nothing was moved, because of the \(SkippedItem(id, because: error.message))")
        }.get()
    }

    private static let noBrowserSessions: StoreError = StoreError(
        .unsupported,
        "Only the vault and PostgreSQL hold browser sessions. Sign them out, or let them expire and be swept.")

    /// Once the switch is made, the flag alone would change nothing.
    static func reasonAfterSwitch(_ refusal: StoreError) -> String {
        refusal.message + (refusal == deviceOnly ? " Migrate back first, which finds it again." : "")
    }

    private static let deviceOnly: StoreError = StoreError(
        .unsupported,
        "It is kept to this device only, and the target is shared. "
            + "Allow it to move with --include-device-only (MigrationOptions.includesDeviceOnly).")
}
