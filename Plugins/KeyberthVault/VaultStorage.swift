#if Vault
import Keyberth
import KeyberthSealing
import KeyberthSystem

/// Sealed rows in one SQLite file.
final class VaultStorage: SealedStorage, LocalStorage {
    /// A lock makes its file's folder, which must not happen where a lost one may be on its way back.
    private struct Locks: NamedLocks {
        let folder: VaultFolder
        let timeout: Duration
        let base: FileLocks

        func lock(_ name: String, waiting patience: Duration) async throws -> (any HeldLock)? {
            if (try? FileStatus.of(folder.path)) == nil {
                _ = try await performFileWork(on: folder.path, within: timeout) { try folder.find(for: $0) }
            }
            return try await base.lock(name, waiting: patience)
        }
    }

    let locks: any NamedLocks
    private let file: VaultFile
    private let stamps: ChangeStamps
    private let warn: @Sendable (Finding) -> Void

    init(_ context: BackendContext) {
        let folder: VaultFolder = VaultFolder(context)
        file = VaultFile(folder: folder, timeout: context.timeout)
        stamps = ChangeStamps(folder)
        locks = Locks(folder: folder, timeout: context.timeout, base: FileLocks("\(folder.path)/vault.locks"))
        warn = context.warn
    }

    var name: String { "the vault \(file.folder.database)" }
    var placeFinding: Finding? { file.folder.placeFinding }

    func changeStamp(forAccount hash: [UInt8]) -> ChangeStamp? { stamps.source()?.stamp(forAccount: hash) }

    func areCurrent(_ first: AccountStamp, _ second: AccountStamp) -> Bool {
        guard first.stamp.whole == second.stamp.whole, let source = stamps.source() else { return false }
        return source.stamp(forAccount: first.hash) == first.stamp
            && source.counter(forAccount: second.hash) == second.stamp.bucket
    }

    func snapshotSignals() -> Signals? { stamps.signals() }

    func header() async throws -> StoredHeader? { try await file.read { try $0?.header() } }

    func create(_ header: StoredHeader) async throws -> Bool {
        let (isMade, finding): (Bool, Finding?) = try await file.write { [folder = file.folder] database, counters in
            if database == nil {
                try counters.changing(account: nil) {
                    try VaultSchema.make(at: folder.database, epoch: header.epoch, header: header.bytes)
                }
            }
            folder.markAsMade()
            return (database == nil, database == nil ? folder.placeFinding : nil)
        }
        if let finding { warn(finding) }
        return isMade
    }

    func replaceHeader(_ old: StoredHeader, with new: StoredHeader) async throws -> Bool {
        try await changeHeader(from: old, to: new, within: nil) { _ in }
    }

    func rows(_ selection: RowSelection) async throws -> RowSet {
        try await file.read { database in
            guard let database else { return RowSet(epoch: nil, rows: []) }
            return try database.transaction(writing: false) {
                RowSet(epoch: try database.epoch(), rows: try database.rows(selection))
            }
        }
    }

    func apply(_ change: RowChange, epoch: Int64) async throws -> RowChange.Outcome {
        try await file.write { [stamps] database, counters in
            guard let database else { return .staleEpoch }
            let source: ChangeStamps.Source? = stamps.source()
            let before: ChangeStamp? = source?.stamp(forAccount: change.account)
            let refusal: RowChange.Outcome? = try counters.changing(account: change.account) {
                try database.transaction(writing: true) {
                    guard try database.epoch() == epoch else { return .staleEpoch }
                    guard try database.apply(change) else { return .conflict }
                    // Set before the commit, so that it stands if this process dies just after.
                    if change.row == nil, database.changedRows > 0 { try counters.startScrubbing() }
                    return nil
                }
            }
            guard let before, let after = source?.stamp(forAccount: change.account) else {
                return refusal ?? .applied(stamps: nil)
            }
            return refusal ?? .applied(stamps: (before, after))
        }
    }

    func stageRotation(limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow) async throws
        -> WorkProgress
    {
        try await file.write { database, _ in
            guard let database else { return WorkProgress(completed: 0, total: 0) }
            return try database.transaction(writing: true) { try database.stageNext(limit: limit, transform) }
        }
    }

    func finishRotation(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool {
        // This one transaction rewrites the whole file, so the usual time-out would not do.
        try await changeHeader(from: old, to: new, within: .seconds(3600)) { try $0.swapInStaged(transform) }
    }

    func erase() async throws { try await file.erase() }

    private func changeHeader(
        from old: StoredHeader, to new: StoredHeader, within allowance: Duration?,
        along: @escaping @Sendable (Database) throws -> Void
    ) async throws -> Bool {
        try await file.write(within: allowance) { [folder = file.folder] database, counters in
            guard let database, try database.header() == old else { return false }
            // The old header still opens with the old passphrase.
            try counters.startScrubbing()
            try counters.changing(account: nil) {
                try database.transaction(writing: true) {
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
