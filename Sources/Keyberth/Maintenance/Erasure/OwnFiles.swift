/// The one list of the names that Keyberth makes. Erasing removes what is on it, and nothing else.
///
/// In a name, `*` stands for any text and `#` for hexadecimal digits. A draft of an atomic write can be in any folder.
indirect enum OwnFiles: Sendable {
    /// What shows that a file of that name is Keyberth's.
    enum Sign: Sendable {
        /// Nobody else would choose the name.
        case name
        /// The name is a common one, so it counts only beside something that is certainly Keyberth's.
        case company
        /// It has this content.
        case content(FileSignature)
        /// It has this content or, beside something that is certainly Keyberth's, is damaged past any recognition.
        case contentOrDamage(FileSignature)
    }

    case file(String, Sign)
    case folder(String, [OwnFiles])
    /// A folder in which the app chooses the names, subfolders included.
    case tree(String, [OwnFiles])

    var isFolder: Bool {
        if case .file = self { false } else { true }
    }

    static let data: [OwnFiles] = [
        .file("backend.json", .contentOrDamage(.backendRecord)),
        .file("backend.none", .name),
        .file("logout.note", .company),
        .file("migration.json", .contentOrDamage(.migrationNote)),
        .file("vault.sqlite", .contentOrDamage(.vault)),
        .file("vault.sqlite-wal", .company),
        .file("vault.sqlite-shm", .company),
        .file("vault.changes", .name),
        .file("vault.exists", .name),
        .file("vault.locks", .name),
        .file("vault.write-lock", .name),
        .file("*.lock-state", .name),
        .file("postgres.places", .name),
        .file("postgres-snapshots.places", .name),
        .file("files.lock", .company),
        .folder("keyring", keyring),
        .folder("key-holder", [.folder("keyring", keyring)]),
        .folder(
            "journal-*",
            [
                .file("locks", .company), .file("exists", .company), .file("#.json", .contentOrDamage(.journal)),
                .file("#.pending", .company), .file("#.event", .company), .file("events.log", .company),
            ]),
        .folder("snapshots-*", [.file("locks", .company), .file("changed", .company), .file("#.ended", .name)]),
        .folder("widgets", widgets),
        .folder(
            "preferences",
            [
                .file(".lock", .company), .file("standard.json", .contentOrDamage(.suite)),
                .file("*.json", .content(.suite)), .file("*.json.damaged", .company),
            ]),
        .tree(
            "files",
            [
                .file("*", .content(.protectedFile)), .file("CACHEDIR.TAG", .content(.backupTag)),
                .folder(".keyberth-names", [.file("#", .name)]),
            ]),
    ]

    /// A journal's folder here is empty once nobody is signed in, so only a backend's name shows that it is Keyberth's.
    static func keys(backends: [String]) -> [OwnFiles] { keys + backends.map { .folder("journal-\($0)", []) } }

    static let keys: [OwnFiles] = [
        .file("vault.key", .contentOrDamage(.key)),
        .file("device.key", .contentOrDamage(.key)),
        .file("device.key.unused", .name),
        .folder("journal-*", [.file("#", .name)]),
        .file("files-*.pub", .contentOrDamage(.publicKey)),
        .folder("keyring", keyringSpares),
        .folder("key-holder", [.folder("keyring", keyringSpares)]),
    ]

    static let keyring: [OwnFiles] = [
        .file("lock-state", .name),
        .file("locks", .company),
        .file("spool-key.json", .name),
        .file("spool-key.replaced.json", .name),
        .file("collection.json", .contentOrDamage(.collectionNote)),
        .folder("names", [.file("*-#", .name)]),
        .folder("pending", [.file("#", .contentOrDamage(.pendingChange))]),
    ]

    static let keyringSpares: [OwnFiles] = [
        .file("collection.json", .contentOrDamage(.collectionNote)), .folder("waiting", [.file("#", .name)]),
    ]

    static let widgets: [OwnFiles] = [
        .file(".lock", .company),
        .file("snapshots.json", .contentOrDamage(.snapshots)),
        .file("snapshots.json.damaged", .company),
        .folder("attachments", [.file("#", .company), .file("#.*", .company)]),
    ]

    /// A hash of 64 bits has fewer digits than this once in 2^28 names. Words such as `cafe` and dates do.
    private static let fewestDigits: Int = 10

    func matches(_ name: String) -> Bool {
        switch self {
        case .file(let pattern, _), .folder(let pattern, _), .tree(let pattern, _):
            Self.matches(Array(name.utf8)[...], Array(pattern.utf8)[...])
        }
    }

    private static func matches(_ name: ArraySlice<UInt8>, _ pattern: ArraySlice<UInt8>) -> Bool {
        switch pattern.first {
        case nil: return name.isEmpty
        case UInt8(ascii: "*"): return name.indices.contains { matches(name[($0 + 1)...], pattern.dropFirst()) }
        case UInt8(ascii: "#"):
            let digits: Int = name.prefix { Hex.value(of: $0) != nil }.count
            return digits >= fewestDigits && matches(name.dropFirst(digits), pattern.dropFirst())
        case let byte: return name.first == byte && matches(name.dropFirst(), pattern.dropFirst())
        }
    }
}
