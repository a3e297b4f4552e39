#if SecretService
import Keyberth
import KeyberthSystem

/// What a store remembers of the collection that it was written to.
struct CollectionNote: Sendable, Equatable {
    let provider: String
    let path: String
    let label: String
    /// The public half of the spool's key. The private half is in the collection, and marks it wherever it moves.
    /// Nil while a new key is being made, and if the provider withholds it.
    let publicKey: [UInt8]?
}

/// The note's two copies. The one in the key folder outlasts the loss of the data folder.
struct NoteFiles: Sendable {
    static let name: String = "collection.json"

    let main: String
    let spare: String
    let timeout: Duration

    /// Changes whenever the note does, and when its folder is replaced.
    func status() throws -> FileStatus? { try FileStatus.of(main) ?? (try? FileStatus.of(spare)) }

    /// Whether the store was written to, and its data folder has gone since.
    func isDataLost() throws -> Bool { try FileStatus.of(main) == nil && (try? FileStatus.of(spare)) != nil }

    /// Nil if there is none, or only damaged ones: the collection can be found by the spool's key too.
    func read() async throws -> CollectionNote? {
        guard try status() != nil else { return nil }
        return try await performFileWork(on: main, within: timeout) { _ in
            try Self.read(main) ?? (try? Self.read(spare))
        }
    }

    /// Writes the copies that differ.
    func write(_ note: CollectionNote) async throws {
        let json: JSON = JSON([
            "format": JSON(1), "provider": .string(note.provider), "path": .string(note.path),
            "label": .string(note.label),
            "publicKey": note.publicKey.map { .string(Hex.encode($0)) },
        ])
        try await performFileWork(on: main, within: timeout) { _ in
            func write(to path: String) throws {
                if try Self.read(path) != note { try AtomicFile.write(json.bytes + [0x0A], to: path, underLock: true) }
            }

            try write(to: main)
            // This backend keeps no key there, so a key folder that cannot be written must not stop it.
            try? write(to: spare)
        }
    }

    private static func read(_ file: String) throws -> CollectionNote? {
        guard let bytes = try OpenFile.reading(file)?.read(upTo: 1 << 16),
            let json = try? JSON(parsing: bytes, of: "note"), let format = json["format"]?.integer
        else { return nil }
        guard format <= 1 else { throw StoreError.newerFormat("note in \(file)", version: format) }
        guard let provider = json["provider"]?.string, let path = json["path"]?.string,
            let label = json["label"]?.string
        else { return nil }
        return CollectionNote(
            provider: provider, path: path, label: label,
            publicKey: json["publicKey"]?.string.flatMap { Hex.decode($0.utf8) })
    }
}
#endif
