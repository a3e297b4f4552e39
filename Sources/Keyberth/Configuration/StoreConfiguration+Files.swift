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

    /// Every file of the user's that opening the stores may take. Its content must not go into those stores.
    package var neededFiles: [String] { providedFiles + inputFiles + databaseFiles }

    /// Where libpq finds its passwords and certificates.
    private var databaseFiles: [String] {
        let sections: [BackendSettings] = [sessions, snapshots].filter { $0.location.backend == "postgres" }
        guard !sections.isEmpty else { return [] }
        let named: [String] = sections.compactMap(\.url).flatMap {
            ConnectionString.values(of: ["passfile", "sslkey", "sslcert", "sslrootcert"], in: $0)
        }
        let usual: [String: String] = [
            "PGPASSFILE": ".pgpass", "PGSERVICEFILE": ".pg_service.conf", "PGSSLKEY": ".postgresql/postgresql.key",
            "PGSSLCERT": ".postgresql/postgresql.crt", "PGSSLROOTCERT": ".postgresql/root.crt",
        ]
        let found: [String] = usual.compactMap { variable, name in
            environment[variable] ?? environment["HOME"].map { "\($0)/\(name)" }
        }
        return (named + found).filter { !$0.isEmpty }
    }
}
