#if Sodium
import Keyberth
import KeyberthSystem

/// Class B's public key, in the key folder, where it can be read while the store is locked.
struct PublicKeyFile: Sendable {
    let path: String
    private let timeout: Duration

    init(_ context: BackendContext) {
        path = "\(context.keyFolder)/files-\(context.settings.backend.lowercased()).pub"
        timeout = context.timeout
    }

    var damage: StoreError { StoreError(.damaged, "\(path) is damaged. Delete it, and it will be made again.") }

    var replaced: StoreError {
        StoreError(
            .damaged,
            "The class B public key in \(path) was replaced by one that is not this store's. Class B files written "
                + "while locked since then do not open, and someone else may have read them. Unlocking puts it right.")
    }

    /// Nil if the file is missing or damaged. A file sealed to a damaged key could never be opened.
    func read() async throws -> WrappingKey? {
        let bytes: [UInt8]? = try await performFileWork(on: path, within: timeout) { _ in
            try OpenFile.reading(path)?.read(upTo: 256)
        }
        guard let bytes, bytes.count == 57 else { return nil }
        let key: WrappingKey = WrappingKey(id: Array(bytes[1..<17]), publicKey: Array(bytes[17..<49]))
        return Self.encoded(key) == bytes ? key : nil
    }

    func write(_ key: WrappingKey) async throws {
        try await performFileWork(on: path, within: timeout) { _ in
            try AtomicFile.write(Self.encoded(key), to: path, underLock: false)
        }
    }

    func remove() async throws { try await performFileWork(on: path, within: timeout) { _ in try Folder.remove(path) } }

    private static func encoded(_ key: WrappingKey) -> [UInt8] {
        let body: [UInt8] = [1] + key.id + key.publicKey
        return body + withUnsafeBytes(of: stableHash(Hex.encode(body)).littleEndian) { Array($0) }
    }
}
#endif
