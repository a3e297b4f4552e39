#if Vault && SecretService && Postgres
import Glibc
import Synchronization

/// Counts the calls of `fsync` and `fdatasync` by any thread or library of this process, and passes each one on.
///
/// A tracer would slow every system call, and so change how many callers share a commit.
struct SyncCounter: Meter {
    private typealias Sync = @convention(c) (Int32) -> Int32

    private static let calls: Atomic<Int> = Atomic(0)
    private static let realFsync: Sync? = unsafeBitCast(dlsym(nil, "fsync"), to: Sync?.self)
    private static let realFdatasync: Sync? = unsafeBitCast(dlsym(nil, "fdatasync"), to: Sync?.self)

    init() throws {
        let replacements: [String: Sync] = [
            "fsync": { SyncCounter.count(SyncCounter.realFsync, $0) },
            "fdatasync": { SyncCounter.count(SyncCounter.realFdatasync, $0) },
        ]
        try ImportTables.redirect(replacements.mapValues { unsafeBitCast($0, to: UInt.self) })
    }

    func measure(_ call: () async throws -> Void) async throws -> Int {
        let before: Int = Self.calls.load(ordering: .sequentiallyConsistent)
        try await call()
        return Self.calls.load(ordering: .sequentiallyConsistent) - before
    }

    private static func count(_ real: Sync?, _ descriptor: Int32) -> Int32 {
        calls.add(1, ordering: .sequentiallyConsistent)
        return real?(descriptor) ?? -1
    }
}
#endif
