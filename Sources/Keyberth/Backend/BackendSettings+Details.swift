extension BackendSettings {
    package func details(in store: any SecretStore) -> SecretDetails {
        SecretDetails(
            protection: protection ?? .afterFirstUnlock,
            thisDeviceOnly: thisDeviceOnly ?? (store.capabilities.thisDeviceOnly != .unsupported))
    }

    func checkedDetails(in store: any SecretStore, at section: String) throws -> SecretDetails {
        let details: SecretDetails = details(in: store)
        do {
            try store.capabilities.check(details)
        } catch let error as StoreError {
            throw StoreError(
                .configuration, "The \(section) settings do not suit \"\(location.backend)\". \(error.message)")
        }
        return details
    }
}
