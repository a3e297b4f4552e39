public import Keyberth
import KeyberthSystem

extension CredentialAudit {
    /// Reads a plain file of Linux or Android, of at most 16 MiB. It changes nothing.
    ///
    /// The file is a property list, JSON, `.env`, INI, Java properties, `shared_prefs` XML, `.git-credentials`,
    /// `.netrc`, `.pgpass` or PEM. Any other format throws `invalidInput` with its name, and is never called clean.
    /// Compared with `init(file:)`, it knows the shapes in which other tools keep credentials, and their placeholders.
    public init(plainFile path: String) async throws {
        try await self.init(file: path) { try PlainFile(parsing: $0, named: Folder.lastComponent(of: path), of: $1) }
    }
}
