#if Sodium
import Keyberth
import KeyberthPluginKit
import Synchronization

/// The keys of a hardware slot. One key of the device needs no PIN. It gives the device key, and opens a slot that has
/// no PIN. A slot with a PIN takes a second key of the device, and the stretched PIN as well.
final class HardwareKeys: Sendable {
    private struct Held {
        let tag: Int64
        let key: Secret
        let fullLocks: UInt64
    }

    /// The end of the name of its key in the kernel.
    static let kernelName: String = "hardware"

    let device: String
    private let provider: any HardwareKeyProvider
    private let context: BackendContext
    private let flag: LockFlag
    private let held: Mutex<Held?> = Mutex(nil)

    init(_ provider: any HardwareKeyProvider, context: BackendContext) {
        self.provider = provider
        self.context = context
        device = provider.device(in: context)
        flag = LockFlag(of: context)
    }

    func deviceKey(of slot: KeyHeader.Slot) async throws -> Secret { Sodium.derive(1, from: try await key(of: slot)) }

    func keyWithoutPIN(of slot: KeyHeader.Slot) async throws -> Secret {
        Sodium.derive(2, from: try await key(of: slot))
    }

    /// Returns the slot's key and its detail. Whoever broke the device open would still have to guess the PIN.
    func makeKey(stretchedPIN: Secret) async throws -> (key: Secret, detail: [UInt8]) {
        let (key, handle): (Secret, String) = try await StoreError.translatingAsync {
            try await provider.makeKey(pin: Sodium.derive(1, from: stretchedPIN), in: context)
        }
        return (Sodium.combine(try provider.checked(key), Sodium.derive(2, from: stretchedPIN)), Array(handle.utf8))
    }

    func key(of slot: KeyHeader.Slot, stretchedPIN: Secret) async throws -> Secret {
        let key: Secret = try await StoreError.translatingAsync {
            try await provider.key(
                for: String(decoding: slot.detail, as: UTF8.self), pin: Sodium.derive(1, from: stretchedPIN),
                in: context)
        }
        return Sodium.combine(try provider.checked(key), Sodium.derive(2, from: stretchedPIN))
    }

    /// Asks the device itself, whatever is kept from before.
    @discardableResult
    func fetchKey(of slot: KeyHeader.Slot) async throws -> Secret {
        try provider.checked(
            await StoreError.translatingAsync { try await provider.key(for: slot.handle, in: context) })
    }

    func forget() { held.withLock { $0 = nil } }

    private func key(of slot: KeyHeader.Slot) async throws -> Secret {
        let tag: Int64 = KeyHeader.checksum(Array("\(device)\0\(slot.source)".utf8)).prefix(8).reduce(0) {
            $0 << 8 | Int64($1)
        }
        let fullLocks: UInt64 = try flag.counts().fullLocks
        if let known = held.withLock({ $0 }), known.tag == tag, known.fullLocks == fullLocks { return known.key }
        let stem: String = try StoreError.translating {
            try KernelKey.stem(backend: context.settings.backend.lowercased(), folder: context.dataFolder)
        }
        let kernel: KernelKey = KernelKey("\(stem):\(Self.kernelName)")
        let key: Secret
        if let found = kernel.keys(of: tag), found.locks == fullLocks, found.keys.count == Sodium.keySize {
            key = found.keys
        } else {
            key = try await fetchKey(of: slot)
            // Where the kernel keyring is denied, each process asks the device once.
            _ = kernel.store([(tag, key)], locks: fullLocks)
        }
        held.withLock { $0 = Held(tag: tag, key: key, fullLocks: fullLocks) }
        return key
    }
}
#endif
