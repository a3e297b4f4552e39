#if Sodium
import Keyberth
import KeyberthSystem

/// The decrypted copy of a protected file while it is written, and the lock on its name.
struct PlainWriter: CopyWriter {
    /// Used on the writer's queue only.
    private final class State: @unchecked Sendable {
        /// Writing through this often keeps the last flush of a large file within its deadline.
        private static let bytesPerFlush: Int = 64 << 20

        private var file: AtomicFile?
        private let lock: LockFile.Held
        private var unflushed: Int = 0

        init(_ path: String, lock: LockFile.Held) throws {
            self.lock = lock
            file = try AtomicFile(path, underLock: true)
        }

        /// The draft goes before the lock does, because the next writer uses the same name for its own.
        deinit {
            file = nil
            lock.release()
        }

        func draft() throws -> AtomicFile {
            guard let file else { throw StoreError.closedFile }
            return file
        }

        func append(_ bytes: [UInt8]) throws {
            try draft().file.write(bytes)
            unflushed += bytes.count
            guard unflushed >= Self.bytesPerFlush else { return }
            try draft().file.synchronize()
            unflushed = 0
        }
    }

    private let queue: BlockingQueue
    private let timeout: Duration
    private let state: State

    init(_ path: String, lock: LockFile.Held, timeout: Duration) async throws {
        self.timeout = timeout
        queue = BlockingQueue(Text.quoted(path))
        state = try await queue.perform(within: timeout) { _ in try State(path, lock: lock) }
    }

    func write(bytes: [UInt8]) async throws {
        try await queue.perform(within: timeout) { _ in try state.append(bytes) }
    }

    func finish() async throws -> OpenFile { try await queue.perform(within: timeout) { _ in try state.draft().file } }

    func commit(after prepare: @escaping @Sendable () throws -> Void) async throws {
        try await StoreError.writing {
            try await queue.perform(within: timeout) { _ in
                try prepare()
                try state.draft().commit()
            }
        }
    }
}
#endif
