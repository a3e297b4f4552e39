import KeyberthSystem

/// One run of erasing an app's data: the stores first, each by its own means, and then the files.
struct Erasure {
    private struct Store {
        let backend: String
        let store: any SecretStore
    }

    private let stores: OpenStores
    private let spared: [String]
    private var report: ErasureReport = ErasureReport()

    private var context: BackendContext { stores.context }
    // Protected files have no limit in size or number.
    private var timeout: Duration { max(context.timeout, .seconds(600)) }

    init(_ stores: OpenStores, sparing spared: [String]) {
        self.stores = stores
        self.spared = spared
    }

    mutating func run() async throws -> ErasureReport {
        try await stores.checkErasureSparesStoreInUse()
        let folders: [(path: String, names: [OwnFiles])] = [
            (context.dataFolder, OwnFiles.data),
            (context.keyFolder, OwnFiles.keys(backends: stores.plugins.map(\.name))),
        ]
        let ofSnapshots: String? = stores.snapshotFolder
        // Asked first, because a store makes its lock files when it is erased. A folder out of reach stops it here.
        let wasUsed: Bool = try await performFileWork(on: context.dataFolder, within: timeout) { call in
            if let ofSnapshots { _ = try FolderSweep([(ofSnapshots, OwnFiles.widgets)], for: call) }
            return try FolderSweep(folders, for: call).showsUse
        }
        let linked: Set<String> = try await linkedFolders()
        try await eraseSecretStores(wasUsed: wasUsed)
        try await eraseKeysOfFormerVaults(wasUsed: wasUsed)
        let outside: [String] = try await eraseSnapshots(keeping: linked)
        let left: [String] = try await performFileWork(on: context.dataFolder, within: timeout) { [spared] call in
            // An app that keeps both in one place has one folder with both lists.
            let isOne: Bool = (try? Folder.resolve(folders[0].path)) == (try? Folder.resolve(folders[1].path))
            return try FolderSweep(
                isOne ? [(folders[0].path, folders.flatMap(\.names))] : folders, sparing: spared, for: call
            ).remove(isKnownUsed: wasUsed, keeping: linked)
        }
        let named: Set<String> = Set(spared.compactMap { try? Folder.resolve($0) })
        report.left += (left + outside).map { path in
            let resolved: String = (try? Folder.resolve(path)) ?? path
            if named.contains(resolved) { return SkippedItem(path, because: "It was to be kept.") }
            if linked.contains(resolved) { return SkippedItem(path, because: "It is a link, or one leads to it.") }
            return SkippedItem(path, because: "It is not one of Keyberth's files.")
        }
        return report
    }

    /// Where links on the way to the app's folders lead. Without those folders, the app's would be unreachable.
    private func linkedFolders() async throws -> Set<String> {
        let base: String? = try? BaseFolders(context.environment).configuration()
        let needed: [String?] = [
            context.dataFolder, context.keyFolder, stores.snapshotFolder,
            base.map { "\($0)/\(stores.configuration.app)" },
        ]
        return try await performFileWork(on: context.dataFolder, within: timeout) { _ in
            Set(needed.compactMap { $0 }.flatMap(Folder.linkTargets))
        }
    }

    private mutating func eraseSecretStores(wasUsed: Bool) async throws {
        var all: [Store] = [Store(backend: context.settings.location.backend, store: stores.secrets.store)]
        if let store = stores.separateSnapshotStore {
            all.append(Store(backend: stores.snapshotLocation.backend, store: store))
        }
        all += try await formerStores()
        if try !ownsVault(wasUsed: wasUsed) { all.removeAll { $0.backend == BuiltInBackend.vault.name } }
        // Those that may refuse come first, so that a refusal leaves the rest whole.
        for isLast in [false, true] {
            for one in all where (one.store is any JournalingStore) == isLast { try await one.store.eraseWholly() }
        }
    }

    /// The vault deletes its file unread, so that damage does not stop it. Another program may use the name.
    private func ownsVault(wasUsed: Bool) throws -> Bool {
        let path: String = "\(context.dataFolder)/\(BuiltInBackend.vault.trace)"
        guard let status = try StoreError.translating({ try FileStatus.of(path) }) else { return wasUsed }
        return wasUsed && status.isRegular && FileSignature.vault.verdict(on: path) != .foreign
    }

    /// Backends that were in use before, as their files show.
    private mutating func formerStores() async throws -> [Store] {
        var former: [String: BackendSettings] = [:]
        for plugin in stores.plugins where plugin.name != context.settings.location.backend {
            // A sign-in leaves a journal even if no keyring ever answered, and none may answer now.
            let wasUsed: Bool =
                plugin.name == BuiltInBackend.keyring.name
                ? context.wasKeyringWritten() : exists("\(context.dataFolder)/journal-\(plugin.name)")
            if wasUsed { former[plugin.name] = BackendSettings(backend: plugin.name) }
        }
        // A damaged record is no reason to stop.
        if let recorded = try? await stores.backendRecord.read(), !recorded.namesSameStore(as: context.settings) {
            former[recorded.settings.backend] = recorded.completed(from: context.settings)
            if former[recorded.settings.backend] == nil { leave(recorded.settings.backend) }
        }
        var opened: [Store] = []
        for (name, settings) in former.sorted(by: { $0.key < $1.key }) {
            let store: (any SecretStore)? = try? await BackendContext(
                stores.configuration, settings: settings, plugins: stores.plugins
            ).openSecretStore(at: "A former backend")
            // A shared store is erased for every replica, so only when the configuration names it.
            if let store, !(store is any JournalingStore) || name == BuiltInBackend.vault.name {
                opened.append(Store(backend: name, store: store))
            } else if name != BuiltInBackend.vault.name {
                leave(name)
            }
        }
        return opened
    }

    /// Only a vault's header says which key in the keyring is its own. The others may be those of a database, or of the
    /// same app in another data folder, so they are named and stay.
    private mutating func eraseKeysOfFormerVaults(wasUsed: Bool) async throws {
        guard context.wasKeyringWritten(in: "key-holder") else { return }
        var obstacle: String = "Another store may need them. If none does, delete them there."
        do {
            let holder: any SecretStore = try await context.openKeyHolder(named: BuiltInBackend.keyring.name)
            if exists("\(context.dataFolder)/\(BuiltInBackend.vault.trace)"), try ownsVault(wasUsed: wasUsed) {
                var vault: BackendSettings = BackendSettings(backend: BuiltInBackend.vault.name)
                vault.key = BuiltInBackend.keyring.name
                try await BackendContext(stores.configuration, settings: vault, plugins: stores.plugins)
                    .openSecretStore(at: "A former backend").eraseWholly()
            }
            if try await (holder as? any KeyHoldingStore)?.isLostForGood() == true { return }
            if try await holder.list(service: nil, account: nil).isEmpty { return try await holder.eraseWholly() }
        } catch let error as StoreError {
            // This machine may have no keyring now.
            obstacle += " \(error.message)"
        }
        report.left.append(SkippedItem("the keyring's items of \"\(context.group)+keys\"", because: obstacle))
    }

    private func exists(_ path: String) -> Bool { (try? FileStatus.of(path)) != nil }

    private mutating func leave(_ backend: String) {
        report.left.append(
            SkippedItem(
                "the former store in \(Text.quoted(backend))",
                because: "The configuration no longer names it. Erase again with the one that does."))
    }

    /// Returns what stays in a folder of snapshots that is outside the app's own.
    private func eraseSnapshots(keeping linked: Set<String>) async throws -> [String] {
        let settings: BackendSettings = stores.configuration.snapshots.inheriting(from: context.settings)
        let plugin: StorePlugin = try stores.plugins.plugin(named: settings.backend, at: "snapshots.backend")
        guard case .snapshots(let open, _) = plugin.factory else { return [] }
        // The open one is wrapped in ways that hide what else it can do.
        let store: any WidgetSnapshotStore = try await open(
            BackendContext(stores.configuration, settings: settings, plugins: stores.plugins))
        guard let erasable = store as? any ErasableSnapshotStore else {
            for widget in try await store.widgets() { try await store.remove(widget) }
            return []
        }
        let isInside: (String) -> Bool = { folder in
            [context.dataFolder, context.keyFolder].contains { "\(folder)/".hasPrefix("\($0)/") }
        }
        guard let folder = erasable.folder, !isInside(folder) else {
            try await erasable.erase()
            return []
        }
        let wasUsed: Bool = try await performFileWork(on: folder, within: timeout) { call in
            try FolderSweep([(folder, OwnFiles.widgets)], for: call).showsUse
        }
        try await erasable.erase()
        return try await performFileWork(on: folder, within: timeout) { call in
            try FolderSweep([(folder, OwnFiles.widgets)], for: call).remove(isKnownUsed: wasUsed, keeping: linked)
            return try Folder.names(in: folder).map { "\(folder)/\($0)" }
        }
    }
}

extension SecretStore {
    fileprivate func eraseWholly() async throws {
        if let erasable = self as? any ErasableStore { return try await erasable.erase() }
        for listing in try await list(service: nil, account: nil) { try await remove(listing.id, expecting: nil) }
        // A store that has locked meanwhile only promises to remove them, and throws here.
        guard try await list(service: nil, account: nil).isEmpty else {
            throw StoreError(.conflict, "The store still holds items. Stop the app's other processes, and erase again.")
        }
        guard let journal = (self as? any JournalingStore)?.journal else { return }
        for (account, entry) in try await journal.entries(onlyWithPendingWork: false) {
            _ = try await journal.replace(entry, with: nil, for: account)
        }
    }
}
