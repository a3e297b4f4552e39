/// What one store holds for the app and its shared groups, by name.
struct StoreContents {
    struct Name: Hashable {
        /// The position of the group's store.
        let group: Int
        let id: SecretID
    }

    /// The app's own store comes first.
    private let stores: [any SecretStore]
    private let journal: any SessionJournal
    private(set) var entries: [AccountID: JournalEntry] = [:]
    /// Sessions, items and keys of protected files.
    private(set) var names: Set<Name> = []

    /// Lists stores that are open already. Throws if one cannot be consulted.
    init(stores: [any SecretStore], journal: any SessionJournal) async throws {
        self.stores = stores
        self.journal = journal
        for (group, store) in stores.enumerated() {
            do {
                if group == 0 { entries = try await journal.entries(onlyWithPendingWork: false) }
                for listing in try await store.list(service: nil, account: nil)
                where listing.id.travelsAsItem || listing.id.generation != nil || listing.id.isBrowserSession {
                    names.insert(Name(group: group, id: listing.id))
                }
            } catch let error as StoreError where error.code == .notInitialized {
                // A store that was never made holds nothing.
            }
        }
    }

    /// Opens and lists the stores that `settings` name.
    init(_ settings: BackendSettings, for app: OpenStores, withGroups: Bool, passphrase: Secret?) async throws {
        var stores: [any SecretStore] = []
        for group in [nil] + (withGroups ? app.groups.keys.sorted() : []).map(Optional.some) {
            let context: BackendContext = try BackendContext(
                app.configuration, settings: settings, plugins: app.plugins, sharedGroup: group)
            stores.append(try await context.openSecretStore(at: "The record"))
        }
        // A PIN is not tried, since its device counts the wrong ones.
        if let passphrase, settings.location.key == "passphrase" {
            for case let store as any PassphraseStore in stores {
                _ = try? await store.unlock(UnlockRequest(passphrase: passphrase, reach: .thisProcess))
            }
        }
        let own: BackendContext = try BackendContext(app.configuration, settings: settings, plugins: app.plugins)
        try await self.init(stores: stores, journal: own.journal(of: stores[0]))
    }

    /// Lists the configured stores.
    init(of app: OpenStores, withGroups: Bool = true) async throws {
        let groups: [any SecretStore] = withGroups ? app.groups.sorted { $0.key < $1.key }.map(\.value.store) : []
        try await self.init(stores: [app.secrets.store] + groups, journal: app.storage.journal)
    }

    /// Whether the store itself shows that the app has used it. A journal in files is not the store's.
    var wasUsed: Bool { !names.isEmpty || (stores[0] is any JournalingStore && !entries.isEmpty) }

    var fence: MigrationFence.State? { entries[.store]?.fence }

    /// What leaving the store would leave behind, in words that follow its name. Nil for nothing.
    var claim: String? {
        let ended: Set<Generation> = Set(entries.values.flatMap(\.ended).map(\.generation))
        // A record that no entry has ended is a session whose entry is lost.
        if entries.values.contains(where: { $0.current != nil || $0.isDamaged })
            || !names.compactMap(\.id.generation).allSatisfy(ended.contains)
        {
            return "holds sessions"
        }
        if names.contains(where: \.id.isBrowserSession) { return "holds browser sessions" }
        // Without its mark, an import could bring an exported session back.
        if entries.values.contains(where: { $0.isExported || $0.ended.contains { $0.work.contains(.revocation) } }) {
            return "holds sign-outs that must not be forgotten"
        }
        let items: [Name] = names.filter(\.id.travelsAsItem)
        if items.isEmpty { return nil }
        if items.allSatisfy({ $0.group > 0 }) { return "holds items of shared access groups" }
        return items.allSatisfy(\.id.isFileKey) ? "holds the keys of protected files" : "holds secret items"
    }

    /// Whether `other`, which was listed just after this, is the same store or a whole copy of it.
    ///
    /// Other processes may be writing, so this store is listed again, and only what did not change is compared.
    func matches(_ other: StoreContents) async throws -> Bool {
        let later: StoreContents = try await StoreContents(stores: stores, journal: journal)
        guard other.wasUsed == later.wasUsed, names.intersection(later.names).isSubset(of: other.names) else {
            return false
        }
        for (account, entry) in entries where later.entries[account] == entry {
            guard let twin = other.entries[account], twin.current == entry.current else { return false }
        }
        // Two stores may well have items of the same names. They do not have the same versions.
        for name in names.lazy.filter(\.id.travelsAsItem).prefix(4) {
            var versions: [SecretVersion?] = []
            for store in [stores[name.group], other.stores[name.group], stores[name.group]] {
                versions.append(try? await store.read(name.id).get()?.version)
            }
            if versions[0] == versions[2], versions[0] != versions[1] { return false }
        }
        return true
    }
}
