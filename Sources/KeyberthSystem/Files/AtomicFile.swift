import Glibc

/// A file written under another name, which takes its real one whole and durably, or not at all.
public final class AtomicFile {
    /// The draft, open for writing.
    public let file: OpenFile
    private let path: String
    private var isCommitted: Bool = false

    /// Starts a draft. Unless it is committed, it is removed when this value is freed.
    ///
    /// - Parameters:
    ///   - path: Where the file will be. Its folder is made if it is missing.
    ///   - underLock: True if a lock keeps other writers out. The draft then has a fixed name, so the next write
    ///     takes away whatever a killed writer left behind.
    public init(_ path: String, underLock: Bool) throws {
        self.path = path
        let folder: String = Folder.parent(of: path)
        let draft: String = underLock ? Self.draft(of: path) : Self.draft(in: folder, tag: .random(in: 0 ... .max))
        try Folder.make(folder)
        if underLock { try Folder.remove(draft) }
        file = try OpenFile.creating(draft)
    }

    deinit {
        if !isCommitted, (try? file.isAtPath()) != false { unlink(file.path) }
    }

    /// Where the draft of `path` is when it is written under a lock.
    package static func draft(of path: String) -> String {
        draft(in: Folder.parent(of: path), tag: stableHash(Folder.lastComponent(of: path)))
    }

    private static func draft(in folder: String, tag: UInt64) -> String {
        "\(folder)/.keyberth-\(String(tag, radix: 16)).tmp"
    }

    /// Whether `name` is that of a draft.
    public static func isDraft(_ name: String) -> Bool { name.hasPrefix(".keyberth-") && name.hasSuffix(".tmp") }

    /// Replaces the file at `path` with `bytes`.
    public static func write(_ bytes: [UInt8], to path: String, underLock: Bool) throws {
        let draft: AtomicFile = try AtomicFile(path, underLock: underLock)
        try draft.file.write(bytes)
        try draft.commit()
    }

    /// Puts the draft in place of whatever is there.
    public func commit() throws {
        try file.synchronize()
        // If the folder was copied meanwhile, the draft's name leads to a copy that may be cut short.
        try file.checkAtPath()
        try Folder.move(file.path, to: path)
        isCommitted = true
        try Folder.synchronize(Folder.parent(of: path))
    }

    /// Puts the draft in place unless something is there already, and says whether it did.
    package func commitIfAbsent() throws -> Bool {
        try file.synchronize()
        try file.checkAtPath()
        do {
            try systemCall("make \(path)") { link(file.path, path) }
        } catch let error as SystemError where error.kind == .call(errno: EEXIST) {
            return false
        }
        try Folder.remove(file.path)
        isCommitted = true
        try Folder.synchronize(Folder.parent(of: path))
        return true
    }
}
