import KeyberthSystem

/// The credentials that an app has left in a plain preferences file: an XML or binary property list, or JSON.
///
/// It goes by names and forms, so it can miss a credential or name something that is none. The module `KeyberthAudit`
/// adds the plain files of Linux and Android.
public struct CredentialAudit: Sendable, CustomStringConvertible, CustomReflectable {
    /// One value that looks like a credential. The value itself is not given out.
    public struct Match: Sendable {
        /// The keys and list positions that lead to it, joined by dots. A move stores it under this name.
        public let name: String
        /// Why it was picked, such as "a private key".
        public let reason: String
        package let value: Secret
        var obstacle: String?
    }

    /// What was found, in the file's order.
    public let matches: [Match]

    private let path: String
    private let status: FileStatus
    private let file: PlainFile

    private static let timeout: Duration = .seconds(60)

    /// Reads a file of at most 16 MiB, a million values and 100,000 matches. It changes nothing.
    public init(file path: String) async throws {
        try await self.init(file: path) { try PlainFile(parsing: $0, of: $1) }
    }

    /// `parse` is given the file's bytes, and what to call the file in an error.
    package init(file path: String, parse: @escaping @Sendable ([UInt8], String) throws -> PlainFile) async throws {
        self = try await performFileWork(on: path, within: Self.timeout) { _ in
            try CredentialAudit(reading: path, parse: parse)
        }
    }

    private init(reading path: String, parse: ([UInt8], String) throws -> PlainFile) throws {
        guard try FileStatus.of(path, followingLinks: true)?.isRegular == true,
            let source = try OpenFile.reading(path, followingLinks: true)
        else {
            throw StoreError(.invalidInput, "There is no regular file \(Text.quoted(path)). Check the path.")
        }
        self.path = try Folder.resolve(path)
        status = try source.status()
        var file: PlainFile = try parse(
            try source.readAll(limit: Limits.preferencesFile, of: "preferences file"), "file \(Text.quoted(path))")
        matches = try file.markCredentials()
        self.file = file
    }

    /// The file and the number of matches.
    public var description: String { "\(path) (matches: \(matches.count))" }
    /// Shows `dump` the matches, and nothing of the file's content.
    public var customMirror: Mirror { Mirror(self, children: ["path": path, "matches": matches]) }

    /// Stores each match in ``SecretItems/defaultService`` and reads it back, and only then rewrites the file without
    /// them, in its own format. After a failure or a kill the file is as it was, and a new audit can finish the move.
    ///
    /// It never replaces a secret that has another value. Stop the app that writes the file first.
    public func move(to secrets: SecretItems, options: SecretOptions = SecretOptions()) async throws {
        try await move(to: secrets, options: options, openedBy: nil)
    }

    /// The same, and a file that holds the store's own `passphrase` is refused.
    package func move(to secrets: SecretItems, options: SecretOptions, openedBy passphrase: Secret?) async throws {
        guard !matches.isEmpty else { return }
        var needs: StoreNeeds = secrets.needs()
        if let passphrase { needs.passwords.append(passphrase) }
        try checkRewritable(needed: needs)
        let rest: [UInt8] = try await performFileWork(on: path, within: Self.timeout) { _ in
            try file.rewritten(of: "file \(Text.quoted(path))")
        }
        for match in matches {
            let id: SecretID = try SecretID(service: secrets.defaultService, account: match.name)
            if try await secrets.read(id).get() == nil {
                try await secrets.save(match.value, for: id, options: options, expecting: .absent)
            }
            let stored: StoredSecret? = try await secrets.read(id).get()
            if stored?.details.expiresAt != nil, options.expiresAt == nil {
                throw StoreError(
                    .conflict,
                    "The secret \(Text.quoted(match.name)) expires, so the file was left as it is. Delete the secret first."
                )
            }
            guard stored?.value == match.value else {
                throw StoreError(
                    .conflict,
                    "The secret \(Text.quoted(match.name)) holds another value, so the file was left as it is. "
                        + "Delete whichever of the two is out of date.")
            }
        }
        try await performFileWork(on: path, within: Self.timeout) { _ in try replace(with: rest) }
    }

    private func checkRewritable(needed: StoreNeeds) throws {
        let obstacle: String
        if needed.files.contains(where: { (try? Folder.resolve($0)) == path })
            || matches.contains(where: { needed.isMet(by: $0.value) })
        {
            obstacle = "is needed to open the store, which would then be locked inside itself. Leave it as it is"
        } else if status.links > 1 {
            obstacle = "has another hard link, which would keep the credentials. Remove that link"
        } else if file.root.children.contains(where: { $0.key == "$archiver" }) {
            obstacle = "is a keyed archive, whose objects refer to each other by position. Move them in the app"
        } else if file.root.isCredential {
            obstacle = "is one credential and nothing else. Store it with `keyberth secret set`, and delete the file"
        } else if let own = matches.lazy.compactMap(\.obstacle).first {
            obstacle = own
        } else {
            return
        }
        throw StoreError(.unsupported, "The file \(Text.quoted(path)) \(obstacle).")
    }

    private func replace(with content: [UInt8]) throws {
        let draft: AtomicFile = try AtomicFile(path, underLock: false)
        try draft.file.write(content)
        try draft.file.takeOwner(of: status, at: path)
        try draft.file.takeAccessList(of: path)
        try draft.file.setAccess(mode: status.permissions)
        try draft.file.synchronize()
        guard try FileStatus.of(path) == status else {
            throw StoreError(
                .conflict, "The file \(Text.quoted(path)) changed during the move. Stop its app, and try again.")
        }
        try draft.commit()
    }
}
