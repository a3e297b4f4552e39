#if Vault
import Keyberth
import KeyberthSealing
import Synchronization
import KeyberthPluginKit

/// Sealed rows in one SQLite file.
final class VaultStorage: VersionedStorage {
    /// A lock makes its file's folder, which must not happen where a lost one may be on its way back.
    private struct Locks: DrainableLocks {
        let folder: VaultFolder
        let timeout: Duration
        let base: LockFile

        func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
            if (try? FileStatus.of(folder.path)) == nil {
                _ = try await BlockingQueue(folder.path).perform(within: self.timeout) { try folder.find(for: $0) }
            }
            return try await base.lock(name, waiting: timeout)
        }

        func waitForHolders(timeout: Duration) async throws -> Bool { try await base.waitForHolders(timeout: timeout) }
    }

    let locks: any NamedLocks
    let file: VaultFile
    private let versions: VaultVersions
    /// How far this process's rekey has come.
    private let lastProgress: Mutex<WorkProgress?> = Mutex(nil)

    init(_ context: BackendContext) {
        let folder: VaultFolder = VaultFolder(context)
        file = VaultFile(folder: folder, timeout: context.timeout)
        versions = VaultVersions(folder)
        locks = Locks(folder: folder, timeout: context.timeout, base: LockFile("\(folder.path)/vault.locks"))
    }

    var name: String { "the vault \(file.folder.database)" }

    func version(ofAccount hash: [UInt8]?) -> UInt64? { file.isClosed ? nil : versions.version(ofAccount: hash) }

    func changeSignals() -> ChangeSignals? { versions.signals() }

    func header() async throws -> StoredHeader? { try await file.read { try $0?.header() } }

    func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) async throws -> Bool {
        if let old { return try await changeHeader(from: old, to: new, within: nil) { _ in } }
        return try await file.write { [folder = file.folder] connection, counters in
            if connection == nil {
                try counters.changing(accounts: nil) {
                    try VaultSchema.make(at: folder.database, epoch: new.epoch, header: new.bytes)
                }
            }
            folder.markAsMade()
            return connection == nil
        }
    }

    func rows(_ query: RowQuery) async throws -> RowSet {
        try Task.checkCancellation()
        if query.ids.count <= 8, query.limit ?? 0 <= 64, let rows = file.readAtOnce({ try $0.rows(query) }) {
            return rows
        }
        return try await file.read { try $0?.rows(query) ?? RowSet(epoch: nil, rows: []) }
    }

    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        try await file.write { connection, counters in
            guard let connection else { return .staleEpoch }
            let database: Database = connection.database
            return try counters.changing(accounts: batch.map(\.account)) {
                // A vault of release 1.0.0 lacks it. On a full disk, this write must be tried all the same.
                if !exchange(&connection.hasKindIndex, with: true) {
                    try? database.execute(script: VaultSchema.kindIndex)
                }
                if !connection.hasEventTable, batch.contains(where: { !$0.events.isEmpty }) {
                    try database.execute(script: VaultSchema.eventTable)
                    connection.hasEventTable = true
                }
                return try database.transaction(isDurable: !batch.allSatisfy(\.mayBeLost)) {
                    guard try database.epoch() == epoch else { return .staleEpoch }
                    guard let removed = try database.apply(batch) else { return .conflict }
                    // Set before the commit, so that it stands if this process dies just after.
                    if removed > 0 { try counters.startScrubbing() }
                    return .applied
                }
            }
        }
    }

    func prepareRewrite(
        from old: StoredHeader, limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws
        -> WorkProgress?
    {
        try await file.write { [self] connection, _ in
            guard let database = connection?.database else { return WorkProgress(completed: 0, total: 0) }
            guard try database.header() == old else { return nil }
            let staged: Int = try database.transaction { try database.stageNext(limit: limit, transform) }
            // Going on from the last count spares each batch a walk over the vault.
            let estimate: WorkProgress? = lastProgress.withLock { $0.take() }.map {
                WorkProgress(completed: $0.completed + staged, total: $0.total)
            }
            let isMidway: Bool = staged == limit && estimate.map { $0.completed < $0.total } == true
            let progress: WorkProgress = if let estimate, isMidway { estimate } else { try database.stagingProgress() }
            if staged == limit { lastProgress.withLock { $0 = progress } }
            return progress
        }
    }

    func discardPreparedRewrite() async throws {
        lastProgress.withLock { $0 = nil }
        try await file.write { connection, _ in
            guard let database = connection?.database, try database.integer("SELECT 1 FROM staged LIMIT 1") != nil
            else { return }
            try database.transaction { try database.run("DELETE FROM staged") }
        }
    }

    func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool {
        // This one transaction rewrites the whole file, so the usual time-out would not do.
        try await changeHeader(from: old, to: new, within: .seconds(3600)) { try $0.swapInStaged(transform) }
    }

    func close() async { await file.close() }

    func erase() async throws { try await file.erase() }

    private func changeHeader(
        from old: StoredHeader, to new: StoredHeader, within timeout: Duration?,
        along: @escaping @Sendable (Database) throws -> Void
    ) async throws -> Bool {
        try await file.write(within: timeout, scrubsAtOnce: true) { [folder = file.folder] connection, counters in
            guard let database = connection?.database, try database.header() == old else { return false }
            // The old header still opens with the old passphrase.
            try counters.startScrubbing()
            try counters.changing(accounts: nil) {
                try database.transaction {
                    try along(database)
                    try database.run("UPDATE header SET epoch = ?, bytes = ?", [.integer(new.epoch), .blob(new.bytes)])
                }
            }
            // A rekey makes the device key of a vault that came from another machine.
            folder.markAsMade()
            return true
        }
    }
}
#endif
