#if Vault
import Keyberth
import KeyberthPluginKit

/// The vault's files, with one connection for reading and one for writing, each on a thread of its own.
///
/// SQLite up to 3.51.2 can lose a commit when one connection checkpoints while another writes. So every write,
/// checkpoint, first open and close happens under one cross-process lock.
final class VaultFile: Sendable {
    /// A connection, which only its queue touches.
    private final class Lane: @unchecked Sendable {
        let queue: BlockingQueue
        var open: Connection?
        /// Whether its files were changed from outside, and may still be changing.
        var isDisturbed: Bool = false

        init(_ path: String) { queue = BlockingQueue("the vault \(path)") }

        func close() {
            guard let connection = open.take() else { return }
            isDisturbed = connection.database.index.failure == nil
        }
    }

    let folder: VaultFolder
    private let timeout: Duration
    private let lock: LockFile
    private let reader: Lane
    private let writer: Lane

    init(folder: VaultFolder, timeout: Duration) {
        self.folder = folder
        self.timeout = timeout
        lock = LockFile("\(folder.path)/vault.write-lock")
        reader = Lane(folder.database)
        writer = Lane(folder.database)
    }

    /// The last connection to close folds the log into the file, so that the log is empty at rest.
    deinit {
        // Taking the lock would make the folder of a vault that was deleted again.
        guard reader.open != nil || writer.open != nil, (try? FileStatus.of(folder.database)) != nil,
            let held = try? lock.tryLock("write")
        else { return }
        for lane in [reader, writer] {
            if (try? lane.open?.condition()) == .sound { lane.open?.database.checkpointOnClose() }
            lane.open = nil
        }
        held.release()
    }

    /// Runs `body` with the database, or with nil if there is no vault. It runs again if the files change under it.
    func read<Value: Sendable>(_ body: @escaping @Sendable (Database?) throws -> Value) async throws -> Value {
        try await reader.queue.perform(within: timeout) { [self] call in
            while true {
                do {
                    if try !isReadable() {
                        guard try folder.find(for: call) != nil else { return try body(nil) }
                        try connect(reader, for: call).release()
                    }
                    let result: Result<Value, any Error> = Result { try body(reader.open?.database) }
                    if let failure = reader.open?.database.index.failure { throw failure }
                    if try reader.open == nil || isReadable() { return try result.get() }
                } catch let error as SystemError where error.isDiskFull {
                    return try readWithoutWriting(body, for: call)
                }
                try call.check(waitingFor: "the files of the vault \(folder.database) to stop changing")
            }
        }
    }

    /// Runs `body` under the write lock, with the database or nil, and then scrubs the files if that is due.
    func write<Value: Sendable>(
        within timeout: Duration? = nil, _ body: @escaping @Sendable (Database?, ChangeCounters) throws -> Value
    ) async throws -> Value {
        try await StoreError.writing {
            try await writer.queue.perform(within: timeout ?? self.timeout) { [self] call in
                let held: LockFile.Held = try connect(writer, for: call)
                defer { held.release() }
                let counters: ChangeCounters = try ChangeCounters(folder.counters)
                let value: Value = try body(writer.open?.database, counters)
                // A write to files that were moved aside or overwritten meanwhile is not in the vault.
                guard try writer.open?.condition() ?? .sound == .sound else {
                    throw writer.open?.database.index.failure
                        ?? StoreError(
                            .system,
                            "\(folder.database) was moved or replaced while it was in use, so the change may not have been applied. Try again."
                        )
                }
                try counters.file.checkAtPath()
                if let database = writer.open?.database { try? scrub(database, counters) }
                return value
            }
        }
    }

    /// Deletes the files without opening them.
    func erase() async throws {
        try await reader.queue.perform(within: timeout) { [reader] _ in reader.open = nil }
        try await StoreError.writing {
            try await writer.queue.perform(within: timeout) { [self] call in
                let held: LockFile.Held = try lock.lock("write", for: call)
                defer { held.release() }
                // A full disk must not keep the files from being deleted.
                try? ChangeCounters(folder.counters).suspend()
                writer.open = nil
                try folder.erase()
            }
        }
    }

    /// Whether the reader's connection can be used as it is. It never waits for a writer.
    private func isReadable() throws -> Bool {
        guard let open = reader.open else { return false }
        switch try open.condition() {
        case .sound: return true
        case .doubtful: return false
        case .lost: break
        case .logChanged:
            guard let held = try lock.tryLock("write") else { return true }
            defer { held.release() }
            if try open.condition() == .sound { return true }
        }
        reader.close()
        return false
    }

    /// Takes the write lock, and leaves the lane connected to the files that are at the path now, if there are any.
    private func connect(_ lane: Lane, for call: BlockingCall) throws -> LockFile.Held {
        while true {
            if try lane.open?.isAtPath() == false { lane.close() }
            if lane.open == nil {
                if lane.isDisturbed { folder.waitUntilStill(for: call) }
                // This comes before the lock, whose file would put a new folder in the way of the lost one's return.
                _ = try folder.find(for: call)
            }
            let held: LockFile.Held = try lock.lock("write", for: call)
            if lane.open == nil {
                guard let status = try folder.find(for: call) else { return held }
                lane.open = try open(status, isDisturbed: lane.isDisturbed)
                folder.markAsMade()
                lane.isDisturbed = false
            }
            if try lane.open?.condition() == .sound, (try? held.checkStillHeld()) != nil { return held }
            lane.close()
            held.release()
            try call.check(waitingFor: "the files of the vault \(folder.database) to stop changing")
        }
    }

    /// What any process has cached must go after a restore, and when opening rebuilds the log's index: that can bring
    /// to light the commit of a writer that was killed.
    private func open(_ status: FileStatus, isDisturbed: Bool) throws -> Connection {
        var paused: ChangeCounters?
        do {
            let counters: ChangeCounters = try ChangeCounters(folder.counters)
            if isDisturbed || !LogHeader.isInStep(with: folder.database) {
                try counters.suspend()
                paused = counters
            }
        } catch let error as SystemError where error.isDiskFull {
            // Reads go on without the counters, only uncached.
        }
        let connection: Connection = try Connection(folder.database, status: status, timeout: timeout)
        try? paused?.resume()
        return connection
    }

    /// Even a reader writes to the log's index, which a full copy-on-write disk refuses. So it builds one in memory.
    private func readWithoutWriting<Value>(_ body: (Database?) throws -> Value, for call: BlockingCall) throws -> Value
    {
        reader.open = nil
        let held: LockFile.Held = try lock.lock("write", for: call)
        defer { held.release() }
        return try body(try VaultSchema.open(folder.database, timeout: timeout, withPrivateIndex: true))
    }

    private func scrub(_ database: Database, _ counters: ChangeCounters) throws {
        guard try counters.needsScrubbing() else { return }
        // A reader that holds the old pages for longer leaves this to the next write.
        database.waitWhenBusy(.milliseconds(100))
        defer { database.waitWhenBusy(timeout) }
        if database.truncateLog() { try counters.finishScrubbing() }
    }
}
#endif
