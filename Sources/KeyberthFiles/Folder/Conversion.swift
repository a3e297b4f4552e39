#if Sodium
import Glibc
import Keyberth
import KeyberthSystem

/// Replaces one file with a copy that is plain or has another class. A kill at any moment leaves one of the two, whole.
struct Conversion {
    enum Goal {
        /// Nil keeps the class of a protected file.
        case protected(Protection?)
        case plain
    }

    private static let changed: StoreError = StoreError(.conflict, "It changed while it was converted. Try again.")

    private let path: String
    private let files: ProtectedFiles
    private let goal: Goal

    init(of path: String, in files: ProtectedFiles, to goal: Goal) {
        (self.path, self.files, self.goal) = (path, files, goal)
    }

    /// Returns false if there was nothing to do. `progress` counts up to the file's size.
    func run(progress: (Int) -> Void) async throws -> Bool {
        let lock: LockFile.Held = try await files.names.lock(path)
        let source: SourceFile = try await SourceFile(path, in: files)
        guard try needsWork(source) else { return false }
        let writer: any CopyWriter =
            if let protection = protection(for: source) {
                try await ProtectedFileWriter(
                    path, protection: protection, keys: files.keys, lock: lock, timeout: files.timeout)
            } else {
                try await PlainWriter(path, lock: lock, timeout: files.timeout)
            }
        // Each byte is handled twice: once to convert it, and once to compare it.
        let size: Int = try await read(source) { piece, handled in
            try await writer.write(bytes: piece)
            progress(handled / 2)
        }
        let draft: OpenFile = try await writer.finish()
        let copy: SourceFile = try await SourceFile(draft.path, in: files)
        try await read(try await SourceFile(path, in: files)) { piece, handled in
            guard try await copy.read() == piece else { throw Self.changed }
            progress((size + handled) / 2)
        }
        guard try await copy.read().isEmpty else { throw Self.changed }
        try await writer.commit { [path] in
            try Self.copyOwnerAndTimes(of: source.file, to: draft)
            try draft.synchronize()
            guard try FileStatus.of(path) == source.status else { throw Self.changed }
        }
        return true
    }

    /// Throws what ``run(progress:)`` would, as far as reading can tell. It takes no lock, since that makes a file.
    func preview(progress: (Int) -> Void) async throws -> Bool {
        let source: SourceFile = try await SourceFile(path, in: files)
        guard try needsWork(source) else { return false }
        try await performFileWork(on: Text.quoted(path), within: files.timeout) { [path] _ in
            try Folder.checkWritable(AtomicFile.draft(of: path))
        }
        if source.reader != nil { try await read(source) { _, handled in progress(handled) } }
        return true
    }

    /// Nil for a plain file.
    private func protection(for source: SourceFile) -> Protection? {
        guard case .protected(let wanted) = goal else { return nil }
        return wanted ?? source.reader?.protection ?? .afterFirstUnlock
    }

    private func needsWork(_ source: SourceFile) throws -> Bool {
        if source.reader?.protection == protection(for: source) { return false }
        guard source.status.links == 1 else {
            throw StoreError(.unsupported, "It has another hard link, which would keep the old content. Remove that.")
        }
        return true
    }

    /// Gives `body` each piece and the number of bytes so far, and returns the whole number.
    @discardableResult
    private func read(_ source: SourceFile, _ body: ([UInt8], Int) async throws -> Void) async throws -> Int {
        var handled: Int = 0
        while case let piece = try await source.read(), !piece.isEmpty {
            // Once it was plain, a second run would take it for a file that is still to be done.
            if handled == 0, case .plain = goal, piece.starts(with: FileHeader.magic) {
                throw StoreError(
                    .unsupported, "Its content is a protected file too. Take it out with `keyberth file get`.")
            }
            handled += piece.count
            try await body(piece, handled)
        }
        return handled
    }

    private static func copyOwnerAndTimes(of old: OpenFile, to new: OpenFile) throws {
        var raw: stat = stat()
        try systemCall("examine \(old.path)") { fstat(old.descriptor, &raw) }
        try systemCall("keep the owner of \(old.path)") { fchown(new.descriptor, raw.st_uid, gid_t.max) }
        try systemCall("keep the times of \(old.path)") { futimens(new.descriptor, [raw.st_atim, raw.st_mtim]) }
    }
}

/// Writes the copy under a draft's name. If it is dropped, so is the draft.
protocol CopyWriter: Sendable {
    func write(bytes: [UInt8]) async throws
    /// Ends the content, and returns the draft.
    func finish() async throws -> OpenFile
    /// Gives the draft the file's name, unless `prepare` throws. That runs on a thread that may block.
    func commit(after prepare: @escaping @Sendable () throws -> Void) async throws
}

extension ProtectedFileWriter: CopyWriter {
    func finish() async throws -> OpenFile { try await perform { try $0.finish() } }

    func commit(after prepare: @escaping @Sendable () throws -> Void) async throws {
        try await close { _ in try prepare() }
    }
}
#endif
