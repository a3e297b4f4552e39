#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthFiles
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthServer
import KeyberthVault

/// Each takes HERE and THERE, which are configuration files, and then notes of the form NAME=VALUE.
let soakJobs: [String: Job] = [
    "soak": { try await SoakWriter(SoakJob($0)).run() },
    "soak-read": { try await SoakReader.run(SoakJob($0)) },
    "soak-migrate": { try await SoakJob($0).migrate() },
]

/// What the soak's writer and reader share: the notes that they are given, and where a key's value is kept.
struct SoakJob {
    static let plugins: [StorePlugin] = [.vault, .secretService, .postgres, .preferences]
    static let exportPassphrase = Secret("for the export")
    /// The files that are protected and unprotected, all with this number's text.
    static let converted = (names: ["converted0", "converted1", "converted2"], number: 100_006)

    var here: StoreConfiguration
    var there: StoreConfiguration
    var notes: [String: String] = [:]

    init(_ arguments: [String]) throws {
        (here, there) = try (StoreConfiguration.load(file: arguments[0]), StoreConfiguration.load(file: arguments[1]))
        for parts in arguments.dropFirst(2).map({ $0.split(separator: "=", maxSplits: 1) }) {
            notes[String(parts[0])] = parts.dropFirst().joined()
        }
    }

    /// It names its number throughout, and spans from one page to several.
    static func text(_ number: Int) -> String { String(repeating: "\(number),", count: 1 + number % 7 * 200) }

    static func passphrase(_ number: Int) -> Secret { Secret("passphrase \(number)") }

    static func preference(_ key: String) -> PreferenceKey<String> { PreferenceKey(key, default: "") }

    static func browsers(_ stores: Stores) -> BrowserSessions<[String]> {
        BrowserSessions(stores, idleTimeout: .seconds(86_400), lifetime: .seconds(86_400))
    }

    var dataHome: String { here.environment["XDG_DATA_HOME"] ?? "" }
    var exportPath: String { "\(dataHome)/export.kbx" }

    func number(_ note: String) -> Int? { notes[note].flatMap { Int($0) } }

    func id(_ key: String) throws -> SecretID { try SecretID(service: here.app, account: key) }

    func convertedFiles(_ stores: Stores) -> ProtectedFiles { ProtectedFiles(stores, folder: "\(dataHome)/converted") }

    func migrate() async throws {
        try await Stores.migrate(
            from: here, to: there, plugins: Self.plugins, options: MigrationOptions(includesDeviceOnly: true))
    }
}
#endif
