#if SecretService
import Keyberth
import KeyberthPluginKit

/// The changes that wait for the keyring. A secret has one file, so a later change replaces an earlier one and their
/// order is never in doubt. The folder exists only while something waits, which lets a read check it with one `stat`.
struct PendingFolder: Sendable {
    /// A file as it was read.
    struct Entry: Sendable {
        let name: String
        let change: Result<PendingChange, any Error>
        /// When it was written, in seconds since 1970.
        let time: UInt64
        /// Whether it has taken the place of a removal, so that the keyring's item has nothing to pass on.
        let followsRemoval: Bool
        fileprivate let bytes: [UInt8]
    }

    private static let sizeLimit: Int = 4 << 20
    private static let nameKey: [UInt8] = Array("keyberth-pending".utf8)

    let path: String
    /// A folder elsewhere, with a mark for each change. It tells which secrets the loss of ``path`` affects.
    let marks: String
    private let locks: LockFile
    private let timeout: Duration

    init(path: String, marks: String, locks: LockFile, timeout: Duration) {
        self.path = path
        self.marks = marks
        self.locks = locks
        self.timeout = timeout
    }

    /// The name of the secret's file, and of its lock.
    static func name(of id: SecretID) -> String { digest(of: Array("\(id.service)\0\(id.account)".utf8)) }

    static func digest(of bytes: [UInt8]) -> String { Sodium.hex(Sodium.hash(Secret(bytes: bytes), key: nameKey)) }

    var exists: Bool { get throws { try StoreError.translating { try FileStatus.of(path) } != nil } }

    func names() async throws -> [String] {
        guard try exists else { return [] }
        let names: [String] = try await BlockingQueue(path).perform(within: timeout) { _ in try Folder.names(in: path) }
        // A process was killed before it could tidy up. The folder only slows reads down, so failure is no matter.
        if names.allSatisfy(AtomicFile.isDraft) { try? await underLock { try removeIfEmpty() } }
        return names.filter { !AtomicFile.isDraft($0) }
    }

    func entry(named name: String) async throws -> Entry? {
        guard try StoreError.translating({ try FileStatus.of("\(path)/\(name)") }) != nil else { return nil }
        return try await BlockingQueue(path).perform(within: timeout) { _ in try read(name) }
    }

    func put(_ change: PendingChange) async throws {
        let name: String = Self.name(of: change.id)
        try await underLock {
            let old: Entry? = try read(name)
            if case .failure(let error as StoreError) = old?.change, error.code == .newerFormat { throw error }
            try AtomicFile.write(change.bytes, to: "\(path)/\(name)", underLock: true)
            // The change is safe, and a key folder that cannot be written must not stop it.
            let isRemoved: Bool = if case .remove = change.action { true } else { old?.followsRemoval == true }
            try? AtomicFile.write(isRemoved ? [UInt8(ascii: "R")] : [], to: "\(marks)/\(name)", underLock: true)
        }
    }

    /// Puts a damaged change in the place of each that went with the data folder, so that the keyring's older value
    /// does not come back. While the folder is there, a mark with no change is one that release 1.0.0 has finished.
    func accountForMarks(dataIsLost: @escaping @Sendable () throws -> Bool) async throws {
        guard (try? FileStatus.of(marks)) != nil else { return }
        try await underLock {
            let isLost: Bool = try dataIsLost()
            for name in try Folder.names(in: marks) where try FileStatus.of("\(path)/\(name)") == nil {
                if isLost, !AtomicFile.isDraft(name) {
                    try AtomicFile.write([], to: "\(path)/\(name)", underLock: true)
                } else {
                    unmark(name)
                }
            }
        }
    }

    /// Removes the file for good, unless a later change has taken its place.
    func discard(_ entry: Entry) async throws {
        try await underLock {
            guard try read(entry.name)?.bytes == entry.bytes else { return }
            unmark(entry.name)
            try Folder.remove("\(path)/\(entry.name)")
            try Folder.synchronize(path)
            try removeIfEmpty()
        }
    }

    private func read(_ name: String) throws -> Entry? {
        guard let file = try OpenFile.reading("\(path)/\(name)") else { return nil }
        let status: FileStatus = try file.status()
        let bytes: [UInt8] = try file.read(upTo: min(status.size, Self.sizeLimit))
        let change: Result<PendingChange, any Error> = Result {
            guard !bytes.isEmpty else {
                throw StoreError(
                    .damaged,
                    "A change that was made while the keyring was locked has been lost (\(file.path) is empty). "
                        + "Write the secret again, or remove it.")
            }
            let change: PendingChange = try PendingChange(bytes: bytes, at: file.path)
            guard Self.name(of: change.id) == name else {
                throw StoreError(.damaged, "\(file.path) is a change to another secret. Delete the file.")
            }
            return change
        }
        return Entry(
            name: name, change: change, time: UInt64(clamping: status.modifiedAt / 1_000_000_000),
            followsRemoval: (try? FileStatus.of("\(marks)/\(name)"))?.size == 1, bytes: bytes)
    }

    private func unmark(_ name: String) {
        try? Folder.remove("\(marks)/\(name)")
        if (try? Folder.names(in: marks).isEmpty) == true { try? Folder.remove(marks) }
    }

    private func removeIfEmpty() throws {
        if try Folder.names(in: path).allSatisfy(AtomicFile.isDraft) { try Folder.remove(path) }
    }

    /// The lock is never held during a call to the keyring, so a keyring that hangs does not block a change that waits.
    private func underLock(_ work: @escaping @Sendable () throws -> Void) async throws {
        try await BlockingQueue(path).perform(within: timeout) { call in
            let held: LockFile.Held = try locks.lock("pending", for: call)
            defer { held.release() }
            try work()
        }
    }
}
#endif
