import Glibc
import Keyberth
import KeyberthPluginKit
import Synchronization

/// A document in a file that any number of processes read and replace. Readers take no lock and write nothing.
final class DocumentFile<Value: Sendable>: Sendable {
    /// What a writer finds once it has the lock.
    struct Turn: Sendable {
        /// Empty if the file is missing or damaged.
        let document: Document<Value>
        let isDamaged: Bool
        /// The Unix group that may read what is written.
        let readers: UInt32?
        fileprivate let lock: LockFile.Held
    }

    let folder: SharedFolder
    let path: String
    let timeout: Duration

    private let layout: Document<Value>.Layout
    /// The file stays open, so that its inode number cannot pass to a successor.
    private let latest: Mutex<(file: OpenFile, status: FileStatus, document: Document<Value>)?> = Mutex(nil)
    private let locks: LockFile
    private let reader: BlockingQueue
    private let writer: BlockingQueue

    init(named name: String, in folder: SharedFolder, layout: Document<Value>.Layout, timeout: Duration) {
        self.folder = folder
        self.layout = layout
        self.timeout = timeout
        path = "\(folder.path)/\(name)"
        locks = LockFile("\(folder.path)/.lock")
        reader = BlockingQueue(path)
        writer = BlockingQueue(path)
    }

    /// Where the latest damaged file is kept.
    var asidePath: String { "\(path).damaged" }

    /// The latest document. If the file is unchanged, this is one `stat` on the caller's thread.
    func read() async throws -> Document<Value> {
        if let document = try StoreError.translating(withoutReading) { return document }
        return try await reader.perform(within: timeout) { _ in try self.load() }
    }

    /// Yields after each replacement of the file.
    func signals() throws -> ChangeSignals { try ChangeSignals.watching(path) }

    /// Takes the write lock, which is held until ``finish(_:_:)`` ends or the turn is dropped.
    func begin() async throws -> Turn {
        let readers: UInt32? = try await folder.prepare(within: timeout)
        let lock: LockFile.Held = try await takeLock()
        do {
            return Turn(document: try await read(), isDamaged: false, readers: readers, lock: lock)
        } catch let error as StoreError where error.code == .damaged {
            return Turn(document: Document(), isDamaged: true, readers: readers, lock: lock)
        }
    }

    /// Runs the turn's file work. The work itself releases the lock, so one that outlives its deadline still keeps
    /// other writers out.
    func finish<Outcome: Sendable>(_ turn: Turn, _ work: @escaping @Sendable () throws -> Outcome) async throws
        -> Outcome
    {
        try await StoreError.writing {
            try await writer.perform(within: timeout) { _ in
                defer { turn.lock.release() }
                return try work()
            }
        }
    }

    /// Durably puts `document` in the file's place. Call it within ``finish(_:_:)``.
    func replace(with document: Document<Value>, in turn: Turn) throws {
        let bytes: [UInt8] = try document.bytes(in: layout)
        // The document was read from a folder that may since have been moved aside for another.
        try turn.lock.checkStillHeld()
        let draft: AtomicFile = try AtomicFile(path, underLock: true)
        if let group = turn.readers { try draft.file.setAccess(mode: 0o640, group: group) }
        try draft.file.write(bytes)
        if turn.isDamaged { try setAside() }
        try draft.commit()
        // The write has succeeded whatever becomes of this, which only spares the next call from parsing it.
        if let status = try? draft.file.status(), let file = try? OpenFile.reading(path) {
            latest.withLock { $0 = (file, status, document) }
        }
    }

    /// A second link, where the file system has them, keeps the file from looking missing until it is replaced.
    private func setAside() throws {
        guard try FileStatus.of(path) != nil else { return }
        try Folder.remove(asidePath)
        if link(path, asidePath) != 0 { try Folder.move(path, to: asidePath) }
    }

    private func takeLock() async throws -> LockFile.Held {
        let deadline: Deadline = Deadline(after: timeout)
        // Whoever waits holds the turnstile, so a busy writer cannot take the lock back before anyone else wakes.
        return try await StoreError.translatingAsync {
            guard let place = try await locks.lock("next:\(Folder.lastComponent(of: path))", until: deadline),
                let lock = try await locks.lock(Folder.lastComponent(of: path), until: deadline)
            else { throw deadline.missed(waitingFor: "another process to finish writing \(path)") }
            place.release()
            return lock
        }
    }

    /// Reads the file on a thread that may block.
    func load() throws -> Document<Value> {
        if let document = try withoutReading() { return document }
        guard let file = try OpenFile.reading(path) else { return Document() }
        let status: FileStatus = try file.status()
        let bytes: [UInt8] = try file.readAll(limit: Document<Value>.sizeLimit, of: "preferences file")
        let document: Document<Value> = try Document(
            parsing: bytes, layout: layout, path: path, reusing: latest.withLock { $0?.document })
        latest.withLock { $0 = (file, status, document) }
        return document
    }

    /// The document, if the file is missing or unchanged.
    private func withoutReading() throws -> Document<Value>? {
        guard let status = try FileStatus.of(path) else { return Document() }
        return latest.withLock { $0?.status == status ? $0?.document : nil }
    }
}
