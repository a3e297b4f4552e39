#if SecretService
import Keyberth
import KeyberthPluginKit

/// The key pair for writes while the keyring is closed: the private key is an item, and the public key a file.
struct PendingKey: Sendable {
    private struct File: SmallFile {
        var format: Int = 1
        let publicKey: String
        let check: String
    }

    let folder: String
    let group: String
    let timeout: Duration

    var path: String { "\(folder)/spool-key.json" }
    /// Where a file with somebody else's key is kept until an unlock has reported it.
    var replacedPath: String { "\(folder)/spool-key.replaced.json" }
    /// The item has neither `service` nor a group attribute, so no listing shows it.
    var attributes: [String: String] { ["keyberth:spool-key": group] }
    var hasFile: Bool { (try? FileStatus.of(path)) != nil }

    var replacement: StoreError {
        StoreError(
            .damaged,
            "The public key in \(PlainText.printable(path)) was replaced by one that is not the keyring's. Whoever did it "
                + "may have read what was written while the keyring was locked: change those secrets. "
                + "`keyberth unlock` puts the right key back, and says this once.")
    }

    func items(in keyring: Keyring) async throws -> [KeyringItem] {
        try await keyring.items(with: attributes).sorted { $0.path < $1.path }
    }

    /// There are several if apps with different data folders made theirs at the same moment.
    func privateKeys(in keyring: Keyring) async throws -> [Secret] {
        try await privateKeys(of: items(in: keyring), in: keyring)
    }

    func privateKeys(of items: [KeyringItem], in keyring: Keyring) async throws -> [Secret] {
        var keys: [Secret] = []
        for item in items {
            guard let key = ValueEncoding.decode(try await keyring.text(of: item)), key.count == Sodium.keySize else {
                continue
            }
            keys.append(
                Secret(unsafeUninitializedCount: key.count, isKey: true) { locked in
                    key.withUnsafeBytes(locked.copyMemory)
                })
        }
        return keys
    }

    /// Nil if there is no file, or a damaged one.
    func publicKey() async throws -> [UInt8]? {
        guard hasFile else { return nil }
        return try await BlockingQueue(path).perform(within: timeout) { _ in
            guard let file = try File.read(path, of: "key"), let key = Sodium.bytes(fromHex: file.publicKey.utf8) else {
                return nil
            }
            // Sealing to a damaged key would lose the value without a sign.
            return file.check == PendingFolder.digest(of: key) ? key : nil
        }
    }

    /// The public key of one of `keys`: the file's if it is among them.
    func fittingKey(among keys: [Secret]) async throws -> [UInt8]? {
        let recorded: [UInt8]? = try await publicKey()
        let own: [[UInt8]] = keys.map(Sodium.publicKey)
        return own.first { $0 == recorded } ?? own.first
    }

    /// Whether the file holds a key that was never the keyring's. One whose private half was deleted is only lost.
    func isReplaced(given keys: [Secret], noted: [UInt8]?) async throws -> Bool {
        guard let recorded = try await publicKey() else { return false }
        if keys.isEmpty { return noted != nil && recorded != noted }
        return !keys.contains { Sodium.publicKey(of: $0) == recorded }
    }

    /// Makes whichever half is missing, and mends a file that does not match the keyring. The caller holds a lock.
    /// Returns the public key, or nil if the provider withholds the private one.
    func establish(in keyring: Keyring, noted: [UInt8]?, beforeMaking: () async throws -> Void) async throws -> [UInt8]?
    {
        let items: [KeyringItem] = try await items(in: keyring)
        if items.contains(where: \.isLocked) { return nil }
        var keys: [Secret] = try await privateKeys(of: items, in: keyring)
        let isReplaced: Bool = try await isReplaced(given: keys, noted: noted)
        if keys.isEmpty {
            try await beforeMaking()
            keys = [Sodium.random(Sodium.keySize, isKey: true)]
            try await keyring.add(
                ValueEncoding.encode(keys[0]), label: "Keyberth key for writes while locked (\(group))",
                attributes: attributes)
            // KWallet leaves an item with no value behind when it fails to store one.
            for item in items where try await keyring.text(of: item).count == 0 { try await keyring.delete(item) }
        }
        guard let key = try await fittingKey(among: keys) else { return nil }
        if try await publicKey() == key { return key }
        let bytes: [UInt8] = try File(publicKey: Sodium.hex(key), check: PendingFolder.digest(of: key)).bytes()
        try await BlockingQueue(path).perform(within: timeout) { _ in
            if isReplaced { try Folder.move(path, to: replacedPath) }
            try AtomicFile.write(bytes, to: path, underLock: false)
        }
        return key
    }

    /// Throws, once, if the file was found to hold another key.
    func reportReplacement() async throws {
        guard try FileStatus.of(replacedPath) != nil else { return }
        try await BlockingQueue(path).perform(within: timeout) { _ in try Folder.remove(replacedPath) }
        throw replacement
    }
}
#endif
