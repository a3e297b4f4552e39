#if Sodium
import Keyberth
import KeyberthSystem

/// The key sources `file` and `systemd-credential`.
struct FileKeyProvider: KeyProvider {
    let name: String
    let file: KeyFile
    /// True for a file that Keyberth makes and erases, and false for one that the user provides.
    let isOwn: Bool

    init(fileIn context: BackendContext, isShared: Bool) throws {
        guard context.settings.keyFile != nil || !isShared else {
            throw StoreError(
                .configuration,
                "Replicas must share one key. Set keyFile or KEYBERTH_SESSIONS_KEY_FILE to a file of 64 hexadecimal digits "
                    + "(`openssl rand -hex 32` makes one), or name another key source.")
        }
        name = "file"
        file = KeyFile(path: context.settings.keyFile ?? "\(context.keyFolder)/vault.key", subject: "key file")
        isOwn = context.settings.keyFile == nil
    }

    init(credentialIn context: BackendContext) throws {
        let credential: String = context.settings.credential ?? "keyberth.key"
        guard let folder = context.environment["CREDENTIALS_DIRECTORY"], !folder.isEmpty else {
            throw StoreError(
                .keyUnavailable,
                "CREDENTIALS_DIRECTORY is not set. "
                    + "Run this as a systemd service with LoadCredential=\(Text.printable(credential)):PATH.")
        }
        guard !credential.unicodeScalars.contains("/") else {
            throw StoreError(.configuration, "The credential \(Text.quoted(credential)) must be a name, not a path.")
        }
        name = "systemd-credential"
        file = KeyFile(path: "\(folder)/\(credential)", subject: "systemd credential")
        isOwn = false
    }

    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) {
        try await performFileWork(on: file.path, within: context.timeout) { _ in
            guard try isOwn || FileStatus.of(file.path, followingLinks: true) != nil else {
                throw StoreError(
                    .keyUnavailable,
                    "The \(file.subject) \(file.path) is missing. Make one with `openssl rand -hex 32`.")
            }
            return (isOwn ? try file.readOrMake() : try file.read(), "")
        }
    }

    func key(for handle: String, in context: BackendContext) async throws -> Secret {
        try await performFileWork(on: file.path, within: context.timeout) { _ in try file.read() }
    }
}
#endif
