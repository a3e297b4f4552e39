#if Sodium
import Keyberth
import KeyberthSystem

/// A key in a file: 64 hexadecimal digits, or 32 raw bytes. Its functions block.
struct KeyFile: Sendable {
    static let deviceKeyName: String = "device.key"

    let path: String
    /// Completes "The … is missing".
    let subject: String

    func read() throws -> Secret {
        guard let key = try readIfPresent() else {
            throw StoreError(
                .keyUnavailable, "The \(subject) \(path) is missing. Put it back: no new key can take its place.")
        }
        return key
    }

    func readOrMake() throws -> Secret {
        if let key = try readIfPresent() { return key }
        if Folder.lastComponent(of: path) == Self.deviceKeyName {
            // The vault takes a device key as the sign that it exists. It removes this marker once it does.
            _ = try OpenFile.updating("\(path).unused")
            try Folder.synchronize(Folder.parent(of: path))
        }
        var digits: [UInt8] = Sodium.randomKey().withBytes { Hex.digits($0) }
        defer { Secret.wipe(&digits) }
        let draft: AtomicFile = try AtomicFile(path, underLock: false)
        try draft.file.write(digits)
        try draft.file.write([0x0A])
        _ = try draft.commitIfAbsent()
        return try read()
    }

    /// Removes a file that can be read and holds no key, or a link to such a file or to none.
    func removeIfDamaged() throws {
        guard try FileStatus.of(path) != nil else { return }
        var content: [UInt8] = try OpenFile.reading(path, followingLinks: true)?.read(upTo: 512) ?? []
        defer { Secret.wipe(&content) }
        if Self.key(in: content) == nil { try Folder.remove(path) }
    }

    private func readIfPresent() throws -> Secret? {
        var content: [UInt8]
        do {
            guard let file = try OpenFile.reading(path, followingLinks: true) else { return nil }
            content = try file.read(upTo: 512)
        } catch let error as SystemError where error.kind == .danglingLink {
            throw StoreError.translate(error)
        } catch let error as SystemError {
            throw StoreError(.keyUnavailable, "The \(subject) is unreadable. \(error)")
        }
        defer { Secret.wipe(&content) }
        guard let key = Self.key(in: content) else {
            throw StoreError(
                .keyUnavailable,
                "The \(subject) \(path) does not hold 64 hexadecimal digits. "
                    + "Restore it or, for a new store, make one with `openssl rand -hex 32`.")
        }
        return key
    }

    static func key(in content: [UInt8]) -> Secret? {
        // Thirty-two hexadecimal digits are half a key, not a whole raw one.
        if content.count == Sodium.keySize, !content.allSatisfy({ (0x20..<0x7F).contains($0) || $0 == 0x0A }) {
            return Secret(keyFrom: [Secret(bytes: content)])
        }
        var digits: [UInt8] = (Text.utf8(from: content) ?? []).filter { ![0x20, 0x09, 0x0A, 0x0D].contains($0) }
        defer { Secret.wipe(&digits) }
        guard var bytes = Hex.decode(digits), bytes.count == Sodium.keySize else { return nil }
        return Secret(keyFrom: [Secret(taking: &bytes)])
    }
}
#endif
