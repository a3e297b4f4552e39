#if Vault && SecretService && Postgres
import Glibc
import Keyberth

/// One table with prepared statements, in WAL mode with full synchronisation. Each call returns its nanoseconds.
///
/// SQLCipher exports the same names as SQLite, so both are loaded at run time, each bound to itself.
final class SQLiteBaseline: TableBaseline {
    enum Flavor: String {
        /// Plain SQLite, with each value sealed by libsodium.
        case sealedRows = "libsqlite3.so.0"
        /// SQLCipher, which encrypts pages.
        case sqlcipher = "libsqlcipher.so"
    }

    private typealias Handle = OpaquePointer?
    private typealias Call = @convention(c) (Handle) -> Int32

    private let flavor: Flavor
    private let step: Call
    private let reset: Call
    private let finalize: Call
    private let close: Call
    private let bindBlob: @convention(c) (Handle, Int32, UnsafeRawPointer?, Int32, Int) -> Int32
    private let columnBlob: @convention(c) (Handle, Int32) -> UnsafeRawPointer?
    private let columnBytes: @convention(c) (Handle, Int32) -> Int32
    private var database: OpaquePointer?
    private var select: OpaquePointer?
    private var upsert: OpaquePointer?

    /// Opens the database in `folder`, and stores `items` in it.
    init(_ flavor: Flavor, in folder: String, items: Int) throws {
        let bindToItself: Int32 = flavor == .sqlcipher ? 0x8 : 0  // RTLD_DEEPBIND
        guard let library = dlopen(flavor.rawValue, RTLD_NOW | RTLD_LOCAL | bindToItself) else {
            throw StoreError(.unsupported, "\(flavor.rawValue) is missing. Install libsqlcipher-dev.")
        }

        func function<Function>(_ name: String) throws -> Function {
            guard let address = dlsym(library, "sqlite3_\(name)") else {
                throw baselineFailure("SQLite", "\(name) is missing")
            }
            return unsafeBitCast(address, to: Function.self)
        }

        self.flavor = flavor
        (step, reset, finalize, close) = try (
            function("step"), function("reset"), function("finalize"), function("close_v2")
        )
        (bindBlob, columnBlob, columnBytes) = try (
            function("bind_blob"), function("column_blob"), function("column_bytes")
        )
        let open: @convention(c) (UnsafePointer<CChar>, UnsafeMutablePointer<Handle>, Int32, Int) -> Int32 =
            try function("open_v2")
        let execute: @convention(c) (Handle, UnsafePointer<CChar>, Int, Int, Int) -> Int32 = try function("exec")
        let prepare: @convention(c) (Handle, UnsafePointer<CChar>, Int32, UnsafeMutablePointer<Handle>, Int) -> Int32 =
            try function("prepare_v2")
        let readWriteCreateWithoutMutex: Int32 = 0x8006
        try check(open("\(folder)/baseline-\(flavor).db", &database, readWriteCreateWithoutMutex, 0))
        let key: String = flavor == .sqlcipher ? "PRAGMA key = \"x'\(String(repeating: "07", count: 32))'\";" : ""
        let setUp: String = "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        try check(
            execute(
                database, "\(key) \(setUp) CREATE TABLE IF NOT EXISTS items (name BLOB PRIMARY KEY, value BLOB)", 0, 0,
                0))
        // As much memory as the vault's cache has. A negative size is in KiB.
        if flavor == .sqlcipher { try check(execute(database, "PRAGMA cache_size = -\(24 << 10)", 0, 0, 0)) }
        try check(prepare(database, "SELECT value FROM items WHERE name = ?", -1, &select, 0))
        // Debian's SQLCipher is too old for upserts, and only its reads are measured.
        let onConflict: String = flavor == .sqlcipher ? "" : "ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        try check(prepare(database, "INSERT INTO items VALUES (?, ?) \(onConflict)", -1, &upsert, 0))
        try check(execute(database, "BEGIN", 0, 0, 0))
        for item in 0..<items {
            try Task.checkCancellation()
            _ = try write(Payload(item: item))
        }
        try check(execute(database, "COMMIT; PRAGMA wal_checkpoint(RESTART)", 0, 0, 0))
    }

    deinit { _ = (finalize(select), finalize(upsert), close(database)) }

    func read(_ expected: Payload) throws -> Int {
        let name: [UInt8] = Array("item-\(expected.item)".utf8)
        let watch: Stopwatch = Stopwatch()
        try bind(name, at: 1, in: select)
        try check(step(select), is: 100)
        let (start, count): (UnsafeRawPointer?, Int) = (columnBlob(select, 0), Int(columnBytes(select, 0)))
        let value: [UInt8] =
            flavor == .sqlcipher
            ? Array(UnsafeRawBufferPointer(start: start, count: count)) : BaselineCipher.open(start, count: count)
        try check(reset(select))
        let nanoseconds: Int = watch.nanoseconds
        try expected.check(String(decoding: value, as: UTF8.self))
        return nanoseconds
    }

    /// Only the upsert is timed, not the sealing.
    func write(_ payload: Payload) throws -> Int {
        let name: [UInt8] = Array("item-\(payload.item)".utf8)
        let value: [UInt8] =
            flavor == .sqlcipher ? Array(payload.text.utf8) : BaselineCipher.seal(Array(payload.text.utf8))
        let watch: Stopwatch = Stopwatch()
        try bind(name, at: 1, in: upsert)
        try bind(value, at: 2, in: upsert)
        try check(step(upsert), is: 101)
        try check(reset(upsert))
        return watch.nanoseconds
    }

    private func bind(_ bytes: [UInt8], at index: Int32, in statement: Handle) throws {
        let transient: Int = -1
        try check(bindBlob(statement, index, bytes, Int32(bytes.count), transient))
    }

    private func check(_ status: Int32, is expected: Int32 = 0) throws {
        guard status == expected else { throw baselineFailure("SQLite", "status \(status)") }
    }
}
#endif
