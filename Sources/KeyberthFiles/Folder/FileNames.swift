#if Sodium
import Glibc
import Keyberth
import KeyberthSealing
import KeyberthSystem

/// Turns names into paths within one folder, and keeps two writers off one path.
struct FileNames: Sendable {
    static let hashedFolder: String = ".keyberth-names"

    let folder: String
    private let locks: LockFile
    private let timeout: Duration

    init(folder: String, context: BackendContext) {
        self.folder = folder
        locks = LockFile("\(context.dataFolder)/files.lock")
        timeout = context.timeout
    }

    /// A name that is a plain relative path is its own path. Any other, such as `../x`, is only text, and is hashed.
    func path(of given: String) throws -> String {
        try checkFolder()
        let name: String = try Text.identifier(given, of: "file's name")
        let steps: [String] = name.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
            .map { String(decoding: $0, as: UTF8.self) }
        guard steps.allSatisfy({ !["", ".", "..", BackupTag.name].contains($0) && !$0.hasPrefix(".keyberth-") }) else {
            let digest: [UInt8] = Sodium.hash(Array(name.utf8), key: Secret(""), size: 32)
            return "\(folder)/\(Self.hashedFolder)/\(Hex.encode(digest))"
        }
        // A file that came from elsewhere may have its name in the decomposed form.
        if !given.utf8.elementsEqual(name.utf8), try Self.status(of: "\(folder)/\(name)") == nil,
            try Self.status(of: "\(folder)/\(given)") != nil
        {
            return "\(folder)/\(given)"
        }
        return "\(folder)/\(name)"
    }

    /// An empty name is most likely an unset shell variable, and would stand for the root.
    func checkFolder() throws {
        guard folder.isEmpty || folder.utf8.contains(0) else { return }
        throw StoreError(.invalidInput, "The folder's name is empty or holds a NUL character. Give a path.")
    }

    /// Nil if nothing is there, also because a file is where the path needs a folder.
    static func status(of path: String) throws -> FileStatus? {
        do {
            return try FileStatus.of(path)
        } catch let error as SystemError where error.kind == .call(errno: ENOTDIR) {
            return nil
        } catch {
            throw StoreError.translate(error)
        }
    }

    /// Takes the right to write `path`, and makes its folder.
    func lock(_ path: String) async throws -> LockFile.Held {
        guard let held = try await lock(draft: AtomicFile.draft(of: path), waiting: timeout) else {
            throw StoreError.translate(
                Deadline(after: timeout).missed(waitingFor: "another writer of \(Text.quoted(path)) to close it"))
        }
        return held
    }

    /// Takes the lock that the writer of a draft holds for as long as it lives.
    func lock(draft: String, waiting timeout: Duration) async throws -> LockFile.Held? {
        let parent: String = try await performFileWork(on: draft, within: timeout) { _ in
            do {
                try Folder.make(Folder.parent(of: draft))
            } catch let error as SystemError where [.call(errno: EEXIST), .call(errno: ENOTDIR)].contains(error.kind) {
                throw StoreError(
                    .invalidInput,
                    "\(Text.quoted(Folder.parent(of: draft))) cannot be a folder, because a file is in the way. "
                        + "Choose another name.")
            }
            return try Folder.resolve(Folder.parent(of: draft))
        }
        do {
            return try await locks.lock(
                "\(parent)/\(Folder.lastComponent(of: draft))", until: Deadline(after: timeout))
        } catch {
            throw StoreError.translate(error)
        }
    }
}
#endif
