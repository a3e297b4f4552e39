#if Sodium
import Keyberth

/// The machine's key is a file in the key folder, unless the key source is a device and gives it. It is the device key
/// too, except in a vault with recovery codes: their slots hold the device key, and must be worthless after a rekey.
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
            guard let key = entry.wrappedDeviceKey.isEmpty ? own : open(entry.wrappedDeviceKey, "wrapped device", own),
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

    /// The machine's key for `slot`. The file is made in any case, as the sign that the vault exists.
    func madeMachineKey(for slot: KeyHeader.Slot) async throws -> Secret? {
        guard let file = deviceKeyFile else { return nil }
        let fromDevice: Secret? = try await source.hardware?.deviceKey(of: slot)
        let filed: Secret = try await performFileWork(on: file.path, within: timeout) { _ in try file.readOrMake() }
        return fromDevice ?? filed
    }

    /// What lets the machine reach records under `deviceKey`. It is empty if that is the machine's own.
    func wrap(_ deviceKey: Secret?, under machineKey: Secret?, epoch: Int64) -> [UInt8] {
        guard let deviceKey, let machineKey, deviceKey != machineKey else { return [] }
        return Cipher.seal(deviceKey, key: machineKey, binding: RootKeys.binding("wrapped device", epoch))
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
