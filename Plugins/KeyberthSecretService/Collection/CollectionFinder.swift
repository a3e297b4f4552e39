#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// Finds the collection that a store was written to, by what it holds. Neither a path nor the default alias will do:
/// a new collection can take an old one's path, and KeePassXC moves the alias with its active tab.
struct CollectionFinder: Sendable {
    /// What an open collection holds of the store.
    private struct Contents {
        /// Nil if it holds nothing.
        var proof: [String: String]?
        var publicKeys: [[UInt8]] = []
    }

    let link: ProviderLink
    let deadline: Deadline
    let pendingKey: PendingKey
    let circumstances: ItemCollection.Circumstances

    private var proofs: [[String: String]] { [pendingKey.attributes, [KeyringItem.Attribute.group: pendingKey.group]] }

    /// Throws ``LostCollection`` rather than give one that would make the store look empty.
    func find(_ note: CollectionNote?) async throws -> ItemCollection {
        if let note { return try await find(noted: note) }
        // Release 1.0.0 left no note, but its first write left the pending changes' key in a file.
        let publicKey: [UInt8]? = try await pendingKey.publicKey()
        let wasWritten: Bool = pendingKey.hasFile
        let standard: String? = try await defaultPath()
        var likely: ItemCollection?
        var locked: ItemCollection?
        for path in try await paths(startingWith: standard) {
            guard let contents = try await contents(of: path) else {
                if locked == nil, try await mayHoldStore(path, unlessKnown: wasWritten) {
                    locked = choice(path, .locked)
                }
                continue
            }
            guard let proof = contents.proof else { continue }
            let own: ItemCollection = choice(path, .own(proof: proof))
            guard let publicKey, !contents.publicKeys.isEmpty, !contents.publicKeys.contains(publicKey) else {
                return own
            }
            likely = likely ?? own
        }
        if let found = locked ?? likely { return found }
        if wasWritten { throw LostCollection(note: nil, provider: link.kind, successor: nil) }
        guard let standard else { throw StoreError.noDefaultCollection }
        return choice(standard, .unused)
    }

    /// The other collections that are open and hold items of the store, as release 1.0.0 could leave them.
    func others(besides own: String) async throws -> [String] {
        var found: [String] = []
        for path in try await paths(startingWith: nil) where path != own {
            let keyring: Keyring = keyring(path)
            if try await !keyring.isLocked(), try await !keyring.search(proofs[1]).isEmpty { found.append(path) }
        }
        return found
    }

    private func find(noted note: CollectionNote) async throws -> ItemCollection {
        let isSameProvider: Bool = note.provider == link.kind.rawValue
        var successor: String?
        var locked: ItemCollection?
        for path in try await paths(startingWith: note.path) {
            let isInPlace: Bool = path == note.path && isSameProvider
            guard let contents = try await contents(of: path) else {
                if isInPlace { return choice(path, .locked) }
                if locked == nil, try await mayHoldStore(path, unlessKnown: true) { locked = choice(path, .locked) }
                continue
            }
            if isInPlace { successor = path }
            guard let proof = contents.proof else { continue }
            if contents.publicKeys.contains(where: { $0 == note.publicKey }) { return choice(path, .own(proof: proof)) }
            // The key was deleted, or the provider withholds it. Under another key, it is another collection.
            if isInPlace, contents.publicKeys.isEmpty || note.publicKey == nil {
                return choice(path, .own(proof: proof))
            }
        }
        if let locked, successor == nil { return locked }
        throw LostCollection(note: note, provider: link.kind, successor: successor)
    }

    /// Nil if it is locked.
    private func contents(of path: String) async throws -> Contents? {
        let keyring: Keyring = keyring(path)
        var contents: Contents = Contents()
        do {
            let items: [KeyringItem] = try await pendingKey.items(in: keyring)
            contents.publicKeys = try await pendingKey.privateKeys(of: items.filter { !$0.isLocked }, in: keyring)
                .map(Sodium.publicKey)
            if !items.isEmpty {
                contents.proof = proofs[0]
            } else if try await !keyring.search(proofs[1]).isEmpty {
                contents.proof = proofs[1]
            } else {
                try await keyring.requireUnlocked()
            }
        } catch let error as StoreError where error == .keyringLocked {
            return nil
        }
        return contents
    }

    private func mayHoldStore(_ locked: String, unlessKnown guess: Bool) async throws -> Bool {
        guard link.kind.showsClosedCollections else { return guess }
        for proof in proofs where try await !keyring(locked).search(proof).isEmpty { return true }
        return false
    }

    private func paths(startingWith first: String?) async throws -> [String] {
        let all: [String] = try await link.call(
            .property("Collections", of: Service.path, Service.interface), until: deadline)[0]
            .elements().map { try $0.objectPath() }
        return all.filter { $0 == first } + all.filter { $0 != first }.sorted()
    }

    private func defaultPath() async throws -> String? {
        let path: String = try await link.call(Service.askForDefault, until: deadline)[0].objectPath()
        return path == Service.nothing ? nil : path
    }

    private func choice(_ path: String, _ standing: ItemCollection.Standing) -> ItemCollection {
        ItemCollection(path, standing, under: circumstances)
    }

    private func keyring(_ path: String) -> Keyring {
        Keyring(link: link, collection: choice(path, .unused), deadline: deadline)
    }
}
#endif
