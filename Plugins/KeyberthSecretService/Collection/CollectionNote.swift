#if SecretService
import Keyberth
import KeyberthPluginKit

/// What a store remembers of the collection that it was written to.
struct CollectionNote: Sendable, Equatable {
    let provider: String
    let path: String
    let label: String
    /// The public half of the pending changes' key. The private half is in the collection, and marks it wherever it moves.
    /// Nil while a new key is being made, and if the provider withholds it.
    let publicKey: [UInt8]?
}

/// The note's two copies. The one in the key folder outlasts the loss of the data folder.
struct NoteFiles: Sendable {
    private struct File: SmallFile {
        var format: Int = 1
        let provider: String
        let path: String
        let label: String
        let publicKey: String?
    }

    static let name: String = "collection.json"

    let main: String
    let spare: String
    let timeout: Duration

    /// Changes whenever the note does, and when its folder is replaced.
    func status() throws -> FileStatus? { try FileStatus.of(main) ?? (try? FileStatus.of(spare)) }

    /// Whether the store was written to, and its data folder has gone since.
    func isDataLost() throws -> Bool { try FileStatus.of(main) == nil && (try? FileStatus.of(spare)) != nil }

    /// Nil if there is none, or only damaged ones: the collection can be found by the pending changes' key too.
    func read() async throws -> CollectionNote? {
        guard try status() != nil else { return nil }
        return try await BlockingQueue(main).perform(within: timeout) { _ in
            try Self.read(main) ?? (try? Self.read(spare))
        }
    }

    /// Writes the copies that differ.
    func write(_ note: CollectionNote) async throws {
        let bytes: [UInt8] = try File(
            provider: note.provider, path: note.path, label: note.label, publicKey: note.publicKey.map(Sodium.hex)
        ).bytes()
        try await BlockingQueue(main).perform(within: timeout) { _ in
            func write(to path: String) throws {
                if try Self.read(path) != note { try AtomicFile.write(bytes, to: path, underLock: true) }
            }

            try write(to: main)
            // This backend keeps no key there, so a key folder that cannot be written must not stop it.
            try? write(to: spare)
        }
    }

    /// Removes each copy that can be read. The spare goes first, or it would tell of a loss in the data folder.
    /// Says whether there was one.
    func remove() async throws -> Bool {
        try await BlockingQueue(main).perform(within: timeout) { _ in
            let copies: [String] = [spare, main].filter { (try? Self.read($0)) != nil }
            for path in copies { try Folder.remove(path) }
            return !copies.isEmpty
        }
    }

    private static func read(_ path: String) throws -> CollectionNote? {
        try File.read(path, of: "note").map { file in
            CollectionNote(
                provider: file.provider, path: file.path, label: file.label,
                publicKey: file.publicKey.flatMap { Sodium.bytes(fromHex: $0.utf8) })
        }
    }
}
#endif
