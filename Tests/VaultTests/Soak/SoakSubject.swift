import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// A configuration, and what workers do to it in turn.
enum SoakSubject: CaseIterable {
    case vault, keyring, preferences, postgres
    /// A vault with a key file, for what no other backend could take over in a migration.
    case files
    case passphrase
    /// A vault that is made anew in each round.
    case firstUse

    var plan: [String] {
        switch self {
        case .vault: ["writes", "sign-out", "refresh", "rekey"]
        case .keyring: ["writes", "sign-out", "refresh", "waiting"]
        case .preferences: ["publishes", "sign-out"]
        case .postgres: ["writes", "sign-out", "refresh", "browser", "rekey"]
        case .files: ["files", "browser", "protect", "codes", "recover", "backup"]
        case .passphrase: ["writes", "passphrase", "codes", "recover", "rekey", "locks"]
        case .firstUse: ["first-use"]
        }
    }

    var migrates: Bool { [.vault, .keyring, .preferences, .postgres].contains(self) }

    /// Writes the subject's configuration file and the one that migrations go to and come back from.
    func writePlaces(in sandbox: Sandbox, database url: String?) throws -> [String] {
        let (vault, keyring, plain) = (Self.named("vault"), Self.named("secret-service"), Self.named("preferences"))
        let places: [(sessions: String, snapshots: String)]
        switch self {
        case .vault: places = [(vault, vault), (keyring, plain)]
        case .keyring: places = [(keyring, keyring), (vault, plain)]
        case .preferences, .files, .firstUse: places = [(vault, plain), (keyring, vault)]
        case .passphrase: places = [(#"{"key": "passphrase"}"#, plain), (keyring, vault)]
        case .postgres:
            let url = try #require(url)
            let key = try sandbox.write(String(repeating: "5a", count: 32), to: "shared.key")
            let database = #"{"backend": "postgres", "url": "\#(url)", "keyFile": "\#(key)"}"#
            places = [(database, database), (vault, plain)]
        }
        return try places.enumerated().map { index, place in
            try sandbox.configure(sessions: place.sessions, snapshots: place.snapshots)
            let path = "\(sandbox.home.path)/place\(index).json"
            try FileManager.default.moveItem(atPath: sandbox.configurationPath, toPath: path)
            return path
        }
    }

    private static func named(_ backend: String) -> String { #"{"backend": "\#(backend)"}"# }
}
