#if Sodium
import Keyberth
import KeyberthSealing
import KeyberthSystem

/// The keys of protected files, as records in the session store. They are read for each file and never cached.
///
/// A class's key is stored twice: as the class's current one, and under its own identifier. So an import or a
/// migration into a store that has keys already strands no file, whichever of the current keys it keeps.
struct FileKeys: Sendable {
    /// The key of a file that is about to be written.
    struct NewKey: Sendable {
        let classKeyID: [UInt8]
        let wrapped: [UInt8]
        let streamKey: Secret
    }

    let secrets: SecretItems
    let publicKeyFile: PublicKeyFile
    let warn: @Sendable (Finding) -> Void

    init(_ stores: Stores) {
        secrets = stores.secrets
        warn = stores.context.warn
        publicKeyFile = PublicKeyFile(stores.context)
    }

    func newKey(for protection: Protection) async throws -> NewKey {
        try secrets.capabilities.check(Self.details(protection))
        let boxed: Secret = Sodium.randomKey()
        let key: ClassKey? = protection == .writableWhenLocked ? nil : try await current(protection)
        let wrapping: WrappingKey = if let key { key.wrapping } else { try await lockedWritingKey() }
        guard let wrapped = SealedBox.seal(boxed, to: wrapping.publicKey) else { throw publicKeyFile.damage }
        return NewKey(
            classKeyID: wrapping.id, wrapped: wrapped,
            streamKey: key?.streamKey(from: boxed, protection: protection) ?? boxed)
    }

    func streamKey(for header: FileHeader, path: String) async throws -> Secret {
        guard let key = try await classKey(of: header), key.id == header.keyID else {
            throw StoreError(
                .keyUnavailable,
                "The key of the protected file \(Text.quoted(path)) is not in this app's session store. "
                    + "Restore the store, or import the export that was made with the file.")
        }
        guard let streamKey = key.streamKey(in: header) else { throw StoreError.damagedFile(path) }
        return streamKey
    }

    /// Throws unless files of the class can be both written and read now.
    func prepareToVerify(_ protection: Protection) async throws {
        try secrets.capabilities.check(Self.details(protection))
        _ = try await current(protection)
        try await checkStillOpen(protection)
    }

    /// Throws if a lock has since closed the class. Open files of class B go on, and class D is never closed.
    func checkStillOpen(_ protection: Protection) async throws {
        guard protection == .whenUnlocked || protection == .afterFirstUnlock,
            let state = try await (secrets.store as? any LockableStore)?.lockState(),
            !protection.allowsReading(in: state)
        else { return }
        throw state.refusal.error
    }

    /// Gives a class that is in use a new key.
    func replace(_ protection: Protection) async throws {
        // A change of key source can leave the key of a class that can no longer be written.
        guard secrets.capabilities[protection] != .unsupported else { return }
        let isClassB: Bool = protection == .writableWhenLocked
        let id: SecretID = Self.id(protection, nil)
        let isNoted: Bool = isClassB ? try await publicKeyFile.read() != nil : false
        guard try await !secrets.store.list(service: id.service, account: id.account).isEmpty || isNoted else { return }
        // This may be the only intact copy of the old key.
        try await keep(current(protection), of: protection)
        let key: ClassKey = try await add(protection)
        try await secrets.writeAny(key.record, to: id, details: Self.details(protection), expecting: nil)
        if isClassB { try await publicKeyFile.write(key.wrapping) }
    }

    /// The copy under the key's own identifier or, if that is missing or damaged, the class's current key.
    private func classKey(of header: FileHeader) async throws -> ClassKey? {
        let current: SecretID = Self.id(header.protection, nil)
        do {
            if let key = try await read(Self.id(header.protection, header.keyID)) { return key }
        } catch let error as StoreError where error.code == .damaged {
            guard let key = try await read(current), key.id == header.keyID else { throw error }
            return key
        }
        return try await read(current)
    }

    /// The class's key, which is made if there is none or it is damaged.
    private func current(_ protection: Protection) async throws -> ClassKey {
        let id: SecretID = Self.id(protection, nil)
        var expected: SecretVersion? = .absent
        do {
            if let key = try await read(id) { return key }
        } catch let error as StoreError where error.code == .damaged {
            // Older files keep the copy under their key's identifier, as do those of a rival that replaces it too.
            expected = nil
        }
        let key: ClassKey = try await add(protection)
        do {
            try await secrets.writeAny(key.record, to: id, details: Self.details(protection), expecting: expected)
            return key
        } catch let error as StoreError where error.code == .conflict {
            guard let winner = try await read(id) else { return key }
            try? await secrets.store.remove(Self.id(protection, key.id), expecting: nil)
            return winner
        }
    }

    /// The public half of class B's key: from the store while it is unlocked, and else from the file.
    private func lockedWritingKey() async throws -> WrappingKey {
        let noted: WrappingKey? = try await publicKeyFile.read()
        do {
            let key: WrappingKey = try await current(.writableWhenLocked).wrapping
            if key != noted {
                // A keyring can be unlocked without Keyberth, and then this is the first chance to notice.
                if let noted, try await isForeign(noted) { warn(Finding("protected files", publicKeyFile.replaced)) }
                try await publicKeyFile.write(key)
            }
            return key
        } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
            if let noted, try await mayHold(noted) { return noted }
            // The store takes a class B record while locked, so a key can be made before the first unlock.
            let key: WrappingKey = try await add(.writableWhenLocked).wrapping
            try await publicKeyFile.write(key)
            return key
        }
    }

    /// False if the store is known to lack the private half, as after it was deleted and made anew.
    private func mayHold(_ key: WrappingKey) async throws -> Bool {
        let id: SecretID = Self.id(.writableWhenLocked, key.id)
        do {
            return try await !secrets.store.list(service: id.service, account: id.account).isEmpty
        } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
            return true
        }
    }

    private func add(_ protection: Protection) async throws -> ClassKey {
        let key: ClassKey = ClassKey()
        try await keep(key, of: protection)
        return key
    }

    private func keep(_ key: ClassKey, of protection: Protection) async throws {
        // Its name is random, so there is nothing to race for, and a locked keyring could not compare versions.
        try await secrets.writeAny(
            key.record, to: Self.id(protection, key.id), details: Self.details(protection), expecting: nil)
    }

    func read(_ id: SecretID) async throws -> ClassKey? {
        try await secrets.readAny(id).get().map { try ClassKey(record: $0.value) }
    }

    static func id(_ protection: Protection, _ keyID: [UInt8]?) -> SecretID {
        let name: String = keyID.map(Hex.encode) ?? "current"
        return SecretID(reserved: "file-key", account: "\(Unicode.Scalar(protection.letter))-\(name)")
    }

    static func details(_ protection: Protection) -> SecretDetails {
        SecretDetails(protection: protection, thisDeviceOnly: false)
    }
}
#endif
