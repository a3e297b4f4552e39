import KeyberthSystem

/// The default journal: one small file for each account, named by a hash so that no name becomes a path.
///
/// A file lists every account with its hash. An empty `.pending` file beside it marks pending work.
/// An empty `.event` file is there from before a change until its event is logged, so that a kill leaves a trace.
package final class FileJournal: NamelessCountingJournal {
    /// Nil stands for a damaged file.
    private typealias Bucket = [AccountID: JournalEntry]?

    let folder: String
    let timeout: Duration
    let locks: LockFile
    let eventFile: EventFile
    private let markers: JournalMarkers?
    private let cache: FileCache<Bucket> = FileCache(capacity: 32)

    /// With a `keyFolder`, the loss of `folder` is noticed.
    package init(folder: String, keyFolder: String? = nil, timeout: Duration) {
        markers = keyFolder.map { JournalMarkers(journal: folder, keyFolder: $0) }
        self.folder = folder
        self.timeout = timeout
        locks = LockFile("\(folder)/locks")
        eventFile = EventFile(in: folder, locks: locks)
    }

    package func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await locks.lock(name, waiting: timeout)
    }

    package func entry(for account: AccountID) async throws -> JournalEntry? {
        let path: String = "\(stem(for: account)).json"
        switch try StoreError.translating({ try cache.lookUp(path) }) {
        case .absent:
            return try StoreError.translating { try markers?.isLost(stem(for: account)) } == true ? .damaged : nil
        case .fresh(let bucket): return Self.entry(for: account, in: bucket)
        case .mustLoad:
            return Self.entry(
                for: account, in: try await performFileWork(on: path, within: timeout) { _ in try self.load(path) })
        }
    }

    package func replace(_ old: JournalEntry?, with new: JournalEntry?, for account: AccountID) async throws -> Bool {
        let stem: String = stem(for: account)
        return try await StoreError.writing {
            try await performFileWork(on: folder, within: timeout) { call in
                try self.markers?.prepare {
                    (try? self.load("\($0).json"))?.values.contains { $0.current != nil } == true
                }
                let held: LockFile.Held = try self.locks.lock(Self.lockName(of: stem), for: call)
                defer { held.release() }
                let bucket: Bucket = try self.load("\(stem).json")
                guard Self.entry(for: account, in: bucket) == old else { return false }
                var entries: [AccountID: JournalEntry] = bucket ?? [:]
                entries[account] = new
                try self.logging(new?.event(of: account), at: stem, for: call) {
                    try self.store(entries, at: stem)
                    try held.checkStillHeld()
                }
                self.markers?.note(stem, isSignedIn: entries.values.contains { $0.current != nil })
                return true
            }
        }
    }

    package func entries(onlyWithPendingWork: Bool) async throws -> [AccountID: JournalEntry] {
        try await performFileWork(on: folder, within: timeout) { _ in
            let suffix: String = onlyWithPendingWork ? ".pending" : ".json"
            var found: [AccountID: JournalEntry] = [:]
            for name in try Folder.names(in: self.folder) where name.hasSuffix(suffix) {
                found.merge(try self.load("\(self.folder)/\(name.dropLast(suffix.count)).json") ?? [:]) { $1 }
            }
            return found.filter { !onlyWithPendingWork || $0.value.hasPendingWork }
        }
    }

    package func countNamelessEntries() async throws -> Int {
        try await performFileWork(on: folder, within: timeout) { _ in
            try Folder.names(in: self.folder).count { name in
                try name.hasSuffix(".json") && name.dropLast(5).allSatisfy(\.isHexDigit)
                    && self.load("\(self.folder)/\(name)") == nil
            }
        }
    }

    static func lockName(of stem: String) -> String { "file:\(Folder.lastComponent(of: stem))" }

    private func stem(for account: AccountID) -> String {
        "\(folder)/\(String(stableHash(account.description), radix: 16))"
    }

    private static func entry(for account: AccountID, in bucket: Bucket) -> JournalEntry? {
        guard let bucket else { return .damaged }
        return bucket[account]
    }

    private func load(_ path: String) throws -> Bucket {
        let loaded: Bucket? = try cache.load(path) { file in
            let bytes: [UInt8] = try file.readAll(limit: Limits.preferencesFile, of: "session journal")
            guard let members = (try? JSON(parsing: bytes, of: "session journal"))?.members, !members.isEmpty else {
                return nil
            }
            var entries: [AccountID: JournalEntry] = [:]
            for member in members {
                guard let account = try? AccountID(stored: member.key), "\(stem(for: account)).json" == path else {
                    return nil
                }
                entries[account] = try JournalEntry(json: member.value)
            }
            return entries
        }
        return loaded ?? .some([:])
    }

    private func store(_ entries: [AccountID: JournalEntry], at stem: String) throws {
        let isPending: Bool = entries.values.contains(where: \.hasPendingWork)
        // The marker comes first and goes last, so that a crash can leave only a needless one.
        if isPending { _ = try OpenFile.updating("\(stem).pending") }
        if entries.isEmpty {
            try Folder.remove("\(stem).json")
            try Folder.synchronize(folder)
        } else {
            let json: JSON = .object(entries.map { JSON.Member($0.key.description, $0.value.json) })
            try AtomicFile.write(json.bytes + [0x0A], to: "\(stem).json", underLock: true)
        }
        if !isPending { try Folder.remove("\(stem).pending") }
    }
}

extension BackendContext {
    func journal(of store: any SecretStore) -> any SessionJournal {
        (store as? any JournalingStore)?.journal
            ?? FileJournal(
                folder: "\(dataFolder)/journal-\(settings.location.backend)", keyFolder: keyFolder, timeout: timeout)
    }
}
