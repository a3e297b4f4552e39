import KeyberthSystem

extension StoreConfiguration {
    /// The files that the user provides: the configuration's own, and those that it names.
    package var providedFiles: [String] {
        let standard: String? = (try? BaseFolders(environment).configuration()).map { "\($0)/\(app)/keyberth.json" }
        let keys: [String?] = [sessions, snapshots].flatMap { [$0.keyFile, $0.previousKeyFile] }
        let servers: [OAuthSettings?] = [oauth] + providers.values.map { $0 }
        return
            (keys + servers.flatMap { [$0?.clientSecretFile, $0?.caFile] } + [environment["KEYBERTH_CONFIG"], standard])
            .compactMap { $0 }
    }
}
