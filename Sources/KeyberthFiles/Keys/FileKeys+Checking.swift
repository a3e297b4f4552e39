#if Sodium
public import Keyberth

extension Stores: FileKeyChecking {
    package func checkPublicFileKey(mending: Bool) async throws {
        do {
            try await FileKeys(self).checkPublicKey(mending: mending)
        } catch let error as StoreError where error.code != .damaged {
            // The private half is out of reach, so there is nothing to compare with.
        }
    }
}

extension FileKeys {
    /// Throws unless files of the class can be read now. It makes no key.
    func checkReadable(_ protection: Protection) async throws {
        try secrets.capabilities.check(Self.details(protection))
        if let state = try await (secrets.store as? any LockableStore)?.lockState(),
            !protection.allowsReading(in: state)
        {
            throw state.refusal.error
        }
        _ = try await intactKey(nil, of: protection)
    }

    /// Whether the store lacks the private half of this key. It takes an unlocked store.
    func isForeign(_ noted: WrappingKey) async throws -> Bool {
        if try await intactKey(nil)?.wrapping == noted { return false }
        return try await intactKey(noted.id)?.wrapping != noted
    }

    /// Nothing protects the public key's file while the store is locked, so it is compared with the private half now.
    fileprivate func checkPublicKey(mending: Bool) async throws {
        guard let noted = try await publicKeyFile.read() else { return }
        let current: WrappingKey? = try await intactKey(nil)?.wrapping
        guard noted != current else { return }
        let isForeign: Bool = try await isForeign(noted)
        if mending, let current {
            try await publicKeyFile.write(current)
        } else if mending, isForeign {
            try await publicKeyFile.remove()
        }
        if isForeign { throw publicKeyFile.replaced }
        guard mending, current != nil else { return }
        // A locked store takes new class B records from anyone, so having the private half does not vouch for a key.
        warn(
            Finding(
                .warning, "protected files",
                "The class B public key in \(publicKeyFile.path) was replaced by another of this store's, "
                    + "as happens when that file is missing while locked, such as after a migration or an import, "
                    + "or when another machine has replaced the keys. "
                    + "The usual one is back.",
                remedy: "If you do not know why, treat class B files written while locked as disclosed."))
    }

    private func intactKey(_ keyID: [UInt8]?, of protection: Protection = .writableWhenLocked) async throws -> ClassKey?
    {
        do {
            return try await read(Self.id(protection, keyID))
        } catch let error as StoreError where error.code == .damaged {
            // A store that is damaged as a whole says so here, and is no reason to doubt the file.
            _ = try await secrets.store.list(service: Self.id(protection, keyID).service, account: nil)
            return nil
        }
    }
}
#endif
