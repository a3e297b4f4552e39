import KeyberthSystem

extension StoreConfiguration {
    /// The files that the user provides: the configuration's own, and those that it names.
    package var providedFiles: [String] {
        let standard: String? = (try? BaseFolders(environment).configuration()).map { "\($0)/\(app)/keyberth.json" }
        let keys: [String?] = [sessions, snapshots].flatMap { [$0.keyFile, $0.previousKeyFile] }
        let servers: [OAuthSettings?] = [oauth] + providers.values.map { $0 }
        return
            (keys + servers.flatMap { [$0?.clientSecretFile, $0?.caFile] } + [environment["KEYBERTH_CONFIG"], standard])
            .compactMap { $0 }.filter { !$0.isEmpty }
    }

    /// Every file of the user's that opening the stores may take. Its content must not go into those stores.
    package var neededFiles: [String] {
        providedFiles + credentialFiles + inputFiles + databaseFiles
            + keyringFolders.flatMap { folder in ((try? Folder.names(in: folder)) ?? []).map { "\(folder)/\($0)" } }
    }

    /// GNOME Keyring's and KWallet's.
    package var keyringFolders: [String] {
        (try? BaseFolders(environment).data()).map { ["\($0)/keyrings", "\($0)/kwalletd"] } ?? []
    }

    var needs: StoreNeeds {
        let values: [String?] = [sessions, snapshots].flatMap { [$0.url] + $0.options.values.map(Optional.some) }
        let passwords: [String?] = databases.flatMap {
            [environment["PGPASSWORD"]] + ConnectionString.passwords(in: $0.url ?? "").map(Optional.some)
        }
        return StoreNeeds(
            files: neededFiles, settings: values.compactMap { $0.map { Secret($0) } },
            passwords: passwords.compactMap { $0.map { Secret($0) } } + providedKeys)
    }

    private var credentialFiles: [String] {
        guard let folder = environment["CREDENTIALS_DIRECTORY"], !folder.isEmpty else { return [] }
        return [sessions, snapshots].map { "\(folder)/\($0.credential ?? "keyberth.key")" }
    }

    /// Such a file may be made anew at each start, from a variable or a unit.
    private var providedKeys: [Secret] {
        let named: [String?] = [sessions, snapshots].flatMap { [$0.keyFile, $0.previousKeyFile] }
        return (named.compactMap { $0 } + credentialFiles).compactMap { path in
            guard var bytes = try? OpenFile.reading(path, followingLinks: true)?.read(upTo: 256) else { return nil }
            defer { Secret.wipe(&bytes) }
            return Secret(bytes: bytes.drop { $0 <= 0x20 }.prefix { $0 > 0x20 })
        }.filter { $0.count >= 32 }
    }

    private var databases: [BackendSettings] { [sessions, snapshots].filter { $0.location.backend == "postgres" } }

    /// Where libpq finds its passwords and certificates.
    private var databaseFiles: [String] {
        func file(_ variable: String, or name: String) -> String? {
            environment[variable]?.isEmpty == false
                ? environment[variable] : environment["HOME"].map { "\($0)/\(name)" }
        }

        guard !databases.isEmpty else { return [] }
        let settings: Set<String> = ["passfile", "sslkey", "sslcert", "sslrootcert"]
        let services: String? = file("PGSERVICEFILE", or: ".pg_service.conf")
        let bytes: [UInt8]? = try? services.flatMap {
            try OpenFile.reading($0, followingLinks: true)?.read(upTo: Limits.configuration)
        }
        let inServices: [String?] = String(decoding: bytes ?? [], as: UTF8.self).split(whereSeparator: \.isNewline).map
        {
            let parts: [Substring] = $0.drop(while: \.isWhitespace).split(separator: "=", maxSplits: 1)
            return parts.count == 2 && settings.contains(String(parts[0])) ? String(parts[1]) : nil
        }
        let usual: [String?] = [
            services, file("PGPASSFILE", or: ".pgpass"), file("PGSSLKEY", or: ".postgresql/postgresql.key"),
            file("PGSSLCERT", or: ".postgresql/postgresql.crt"), file("PGSSLROOTCERT", or: ".postgresql/root.crt"),
        ]
        let named: [String] = databases.compactMap(\.url).flatMap { ConnectionString.values(of: settings, in: $0) }
        return (named + (inServices + usual).compactMap { $0 }).filter { !$0.isEmpty }
    }
}
