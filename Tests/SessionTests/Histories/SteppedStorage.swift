import Keyberth
import KeyberthSystem
import KeyberthTestSupport

@testable import KeyberthSealing

/// A batch that changed nothing.
struct Refusal: Error {
    var outcome = RowChange.Outcome.conflict
}

/// A storage in which each call of one process is a step of the history.
protocol SteppedStorage: ForwardingStorage, EventStorage, NamedLocks {
    var process: SimulatedProcess { get }
    var baseLocks: any NamedLocks { get }
}

/// As PostgreSQL: nothing is cached, and a migration out of it stops writers from the start.
struct SteppedSharedStorage: SteppedStorage {
    let process: SimulatedProcess
    let base: any SealedStorage

    var baseLocks: any NamedLocks { base.locks }
}

/// As the vault: each process has a cache of rows, and a migration copies while writers go on.
struct SteppedLocalStorage: SteppedStorage, VersionedStorage, DrainableLocks {
    let process: SimulatedProcess
    let memory: MemoryStorage
    let lockFile: LockFile

    var base: any SealedStorage { memory }
    var baseLocks: any NamedLocks { lockFile }

    func version(ofAccount hash: [UInt8]?) -> UInt64? { memory.version(ofAccount: hash) }

    func waitForHolders(timeout: Duration) async throws -> Bool {
        while try await !process.perform(.lock, { try await lockFile.waitForHolders(timeout: .zero) }) {}
        return true
    }
}

extension SteppedStorage {
    var locks: any NamedLocks { self }

    func rows(_ query: RowQuery) async throws -> RowSet {
        try await process.perform(.read) { try await base.rows(query) }
    }

    func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        let hasSession = batch.contains { $0.row?.kind == RowKind.journaled.rawValue }
        let call: SimulatedProcess.Call = !hasSession ? .journalWrite : batch.count == 1 ? .write : .commitWithWrite
        do {
            try await process.perform(call) {
                let outcome = try await base.apply(batch, epoch: epoch)
                if outcome != .applied { throw Refusal(outcome: outcome) }
            }
            return .applied
        } catch let refusal as Refusal {
            return refusal.outcome
        }
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await process.lock(name, of: baseLocks, waiting: timeout)
    }
}
