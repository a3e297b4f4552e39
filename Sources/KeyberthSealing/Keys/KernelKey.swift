#if Sodium
import CKeyutils
import Glibc
import Keyberth
import KeyberthPluginKit
import Synchronization

/// One key in the user's kernel keyring, where every process of the user finds it until reboot. No call blocks.
///
/// Its payload is an 8-byte count of locks, then one or two runs of an 8-byte epoch, a length byte and that many bytes
/// of keys. There are two only while a rekey switches epochs. The count voids the keys when the store is locked by a
/// process that may not reach the kernel keyring to remove them.
final class KernelKey: Sendable {
    private static let threadKeyring: key_serial_t = -1
    private static let userKeyring: key_serial_t = -4
    private static let possessorAndUserMayDoAll: key_perm_t = 0x3F3F_0000
    private static let largestPayload: Int = 8 + 2 * (9 + 128)

    let name: String
    private let serial: Atomic<key_serial_t> = Atomic(0)

    init(_ name: String) { self.name = name }

    /// The start of a store's key names. It depends on the folder, so that a copy elsewhere is not unlocked along.
    static func stem(backend: String, folder: String) throws -> String {
        "keyberth:\(backend):\(Hex.encode(KeyHeader.checksum(Array(try Folder.resolveAsFarAsItExists(folder).utf8))))"
    }

    /// Why the kernel keyring cannot be used, or nil if it can.
    static func obstacle() -> String? {
        let probe: KernelKey = KernelKey("keyberth:probe:\(Hex.encode(Sodium.randomBytes(8)))")
        defer { try? probe.remove() }
        return probe.store([(1, Secret("probe"))], locks: 0) ? nil : String(cString: strerror(errno))
    }

    /// The keys of an epoch, fetched from the kernel now, and the count of locks that they were stored with.
    func keys(of epoch: Int64) -> (keys: Secret, locks: UInt64)? {
        guard let payload = read(serial.load(ordering: .relaxed)) ?? read(find()), let locks = Self.locks(in: payload)
        else { return nil }
        var offset: Int = 8
        while offset + 9 <= payload.count {
            let (stored, size): (Int64, Int) = payload.withBytes {
                ($0.loadUnaligned(fromByteOffset: offset, as: Int64.self), Int($0[offset + 8]))
            }
            offset += 9 + size
            if stored == epoch, offset <= payload.count { return (payload.slice(offset - size..<offset), locks) }
        }
        return nil
    }

    /// Returns false if the kernel keyring is denied or full.
    func store(_ runs: [(epoch: Int64, keys: Secret)], locks: UInt64) -> Bool {
        let payload: Secret = Self.payload(runs, locks: locks)
        // A process may set a key's permissions only while it possesses it, which it need not in the user's keyring.
        let key: key_serial_t = payload.withBytes {
            add_key("user", name, $0.baseAddress, $0.count, Self.threadKeyring)
        }
        guard key > 0 else { return false }
        let isShared: Bool = keyctl_setperm(key, Self.possessorAndUserMayDoAll) == 0
        // Linking would displace an older key, which other processes could go on reading by its number.
        let older: key_serial_t = find()
        let isUpdated: Bool = isShared && older > 0 && Self.update(older, to: payload)
        let isLinked: Bool = isShared && !isUpdated && keyctl_link(key, Self.userKeyring) == 0
        let code: Int32 = errno
        keyctl_unlink(key, Self.threadKeyring)
        errno = code
        return isUpdated || isLinked
    }

    /// Changes the payload of a key that exists, so that it cannot undo a lock that came first.
    func replace(_ runs: [(epoch: Int64, keys: Secret)]) {
        let key: key_serial_t = find()
        guard let locks = read(key).flatMap(Self.locks) else { return }
        _ = Self.update(key, to: Self.payload(runs, locks: locks))
    }

    func remove() throws {
        while case let key = find(), key > 0 {
            guard keyctl_invalidate(key) == 0 || find() != key else {
                throw StoreError(
                    .system, "The kernel would not drop the key \(name). Remove it with `keyctl purge user \(name)`.")
            }
        }
    }

    /// Removes a key of this tier by its number, and says whether it is gone.
    static func remove(serial: key_serial_t, of tier: KeyTier) -> Bool {
        var text: [CChar] = [CChar](repeating: 0, count: 512)
        guard keyctl_describe(serial, &text, text.count) >= 0 else {
            return [ENOKEY, EKEYREVOKED, EKEYEXPIRED].contains(errno)
        }
        let description: String = String(decoding: text.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
        // The number may since have gone to another program's key.
        guard description.contains(";keyberth:"), description.hasSuffix(":\(tier)") else { return true }
        return keyctl_invalidate(serial) == 0
    }

    /// The key's number, or zero if there is none.
    func find() -> key_serial_t {
        let found: key_serial_t = key_serial_t(
            truncatingIfNeeded: max(0, keyctl_search(Self.userKeyring, "user", name, 0)))
        serial.store(found, ordering: .relaxed)
        return found
    }

    private func read(_ key: key_serial_t) -> Secret? {
        guard key > 0 else { return nil }
        var size: Int = -1
        let buffer: Secret = Secret(count: Self.largestPayload, isKey: true) {
            size = keyctl_read(key, $0.baseAddress?.assumingMemoryBound(to: CChar.self), $0.count)
        }
        return (0...Self.largestPayload).contains(size) ? buffer.slice(0..<size) : nil
    }

    private static func update(_ key: key_serial_t, to payload: Secret) -> Bool {
        payload.withBytes { keyctl_update(key, $0.baseAddress, $0.count) } == 0
    }

    private static func locks(in payload: Secret) -> UInt64? {
        payload.count < 8 ? nil : payload.withBytes { $0.loadUnaligned(as: UInt64.self) }
    }

    private static func payload(_ runs: [(epoch: Int64, keys: Secret)], locks: UInt64) -> Secret {
        var parts: [Secret] = [Secret(bytes: withUnsafeBytes(of: locks, Array.init))]
        for run in runs {
            parts += [Secret(bytes: withUnsafeBytes(of: run.epoch, Array.init) + [UInt8(run.keys.count)]), run.keys]
        }
        return Secret(keyFrom: parts)
    }
}

/// Drops the keys that the stores in and below `folder` have left in the kernel, before the folder is thrown away.
package func dropKernelKeys(below folder: String) throws {
    for name in try Folder.names(in: folder) {
        if name.hasSuffix(LockFlag.suffix) {
            let stem: String = try KernelKey.stem(backend: String(name.dropLast(LockFlag.suffix.count)), folder: folder)
            for end in KeyTier.allCases.map(\.rawValue) + [HardwareKeys.kernelName] {
                try KernelKey("\(stem):\(end)").remove()
            }
        } else if try FileStatus.of("\(folder)/\(name)")?.isFolder == true {
            try dropKernelKeys(below: "\(folder)/\(name)")
        }
    }
}

extension LockFlag {
    static let suffix: String = ".lock-state"

    convenience init(of context: BackendContext, needsFolder: Bool = true) {
        self.init(
            "\(context.dataFolder)/\(context.settings.backend.lowercased())\(Self.suffix)", needsFolder: needsFolder)
    }
}
#endif
