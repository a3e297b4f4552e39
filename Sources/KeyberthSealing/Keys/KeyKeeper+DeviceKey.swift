#if Sodium
import Keyberth

/// The device key is a file in the key folder, unless the key source is a device and gives it.
extension KeyKeeper {
    static let noDeviceKey: StoreError = StoreError(.unsupported, "A shared store has no device key.")

    /// The device key and the base seeds under it, or why the store must do without. A device that fails throws.
    func openWithDeviceKey(_ entry: KeyHeader.Entry) async throws -> Result<(key: Secret, base: Secret), StoreError> {
        guard let file = deviceKeyFile else { return .failure(Self.noDeviceKey) }
        let fromDevice: Secret?
        do { fromDevice = try await source.hardware?.deviceKey(of: slot(in: entry)) } catch let error as StoreError
            where error.code == .keyUnavailable
        { throw entry.offeringRecovery(after: error) }
        do {
            let own: Secret =
                if let fromDevice { fromDevice } else {
                    try await performFileWork(on: file.path, within: timeout) { _ in try file.read() }
                }
            guard let key = entry.formerDeviceKey.isEmpty ? own : open(entry.formerDeviceKey, "former device", own),
                let base = open(entry.underDeviceKey, "device", key)
            else {
                let place: String = source.hardware.map { "in \($0.device)" } ?? file.path
                throw StoreError(.wrongKey, "The device key \(place) belongs to another vault. Put the right one back.")
            }
            return .success((key, base))
        } catch let error as StoreError where error.code == .keyUnavailable || error.code == .wrongKey {
            let advice: String =
                "Device-only items need it. If the vault came from another machine, remove them and run `keyberth rekey`."
            return .failure(entry.offeringRecovery(after: StoreError(error.code, "\(error.message) \(advice)")))
        }

        func open(_ sealed: [UInt8], _ purpose: String, _ key: Secret) -> Secret? {
            Cipher.open(sealed, key: key, binding: RootKeys.binding(purpose, entry.epoch), isKey: true)
        }
    }

    /// The device key for new keys under `slot`. The file is made in any case, as the sign that the vault exists.
    func madeDeviceKey(for slot: KeyHeader.Slot) async throws -> Secret? {
        guard let file = deviceKeyFile else { return nil }
        let fromDevice: Secret? = try await source.hardware?.deviceKey(of: slot)
        let filed: Secret = try await performFileWork(on: file.path, within: timeout) { _ in try file.readOrMake() }
        return fromDevice ?? filed
    }

    /// What lets `slot` reach records that are under another device key than its own. It is empty if none is needed.
    func wrap(formerDeviceKey former: Secret?, for slot: KeyHeader.Slot, epoch: Int64) async throws -> [UInt8] {
        guard let former, let own = try await madeDeviceKey(for: slot), own != former else { return [] }
        return Cipher.seal(former, key: own, binding: RootKeys.binding("former device", epoch))
    }

    /// Makes room for new keys, once a recovery code has shown that the old ones are not needed.
    func removeDamagedKeyFiles() async throws {
        let own: KeyFile? = (source.provider as? FileKeyProvider).flatMap { $0.isOwn ? $0.file : nil }
        for case let file? in [deviceKeyFile, own] {
            try await performFileWork(on: file.path, within: timeout) { _ in try file.removeIfDamaged() }
        }
    }
}
#endif
