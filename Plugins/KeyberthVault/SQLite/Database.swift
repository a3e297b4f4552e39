#if Vault
import CSQLite
import Keyberth

/// One SQLite connection and its prepared statements, for use by one thread at a time.
final class Database {
    enum Value {
        case integer(Int64)
        case blob([UInt8])
    }

    /// The current row of a running statement.
    struct Row {
        fileprivate let statement: OpaquePointer

        func integer(_ column: Int32) -> Int64 { sqlite3_column_int64(statement, column) }

        func blob(_ column: Int32) -> [UInt8] {
            let start: UnsafeRawPointer? = sqlite3_column_blob(statement, column)
            return Array(
                UnsafeRawBufferPointer(
                    start: start, count: start == nil ? 0 : Int(sqlite3_column_bytes(statement, column))))
        }
    }

    /// Any limit makes the last close empty the log. This one is above the size at which SQLite starts it over.
    private static let largestIdleLog: Int = 8 << 20

    let path: String
    let index: LogIndex
    private let handle: OpaquePointer
    private let methods: LogIndexMethods
    private var isDurable: Bool = true
    /// By the address of the statement's text, which is a literal.
    private var statements: [UnsafePointer<UInt8>: OpaquePointer] = [:]

    /// Opens a file that exists. Closing does not checkpoint unless ``checkpointOnClose()`` is called.
    init(_ path: String, withPrivateIndex: Bool) throws {
        var opened: OpaquePointer?
        let status: Int32 = sqlite3_open_v2(path, &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nil)
        guard status == SQLITE_OK, let opened else {
            defer { sqlite3_close_v2(opened) }
            throw Self.error(status, from: opened, path: path)
        }
        let index: LogIndex = LogIndex(of: path, isPrivate: withPrivateIndex)
        guard let methods = LogIndexMethods(installing: index, in: opened) else {
            sqlite3_close_v2(opened)
            throw StoreError(.system, "This SQLite cannot keep a log for the vault \(path). Install a standard build.")
        }
        self.path = path
        self.index = index
        self.methods = methods
        handle = opened
        keyberth_checkpoint_on_close(handle, 0)
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        index.refreshIfIdle()
        sqlite3_close_v2(handle)
    }

    func checkpointOnClose() { keyberth_checkpoint_on_close(handle, 1) }

    /// Leaves the emptied log and its index in place at closing. Making them anew would fail on a full disk.
    func keepLogFiles() throws {
        var isOn: Int32 = 1
        try check(sqlite3_file_control(handle, "main", SQLITE_FCNTL_PERSIST_WAL, &isOn))
        try execute(script: "PRAGMA journal_size_limit = \(Self.largestIdleLog)")
    }

    func waitWhenBusy(_ timeout: Duration) {
        sqlite3_busy_timeout(handle, Int32(min(max(timeout, .zero), .seconds(86_400)) / .milliseconds(1)))
    }

    /// Runs statements that take no parameters.
    func execute(script: String) throws { try check(sqlite3_exec(handle, script, nil, nil, nil)) }

    func run(_ sql: StaticString, _ values: [Value] = []) throws { _ = try query(sql, values) { _ in () } }

    func query<Element>(_ sql: StaticString, _ values: [Value] = [], read: (Row) -> Element) throws -> [Element] {
        index.refreshIfIdle()
        let statement: OpaquePointer = try prepared(sql)
        defer { sqlite3_reset(statement) }
        for (offset, value) in values.prefix(Int(sqlite3_bind_parameter_count(statement))).enumerated() {
            switch value {
            case .integer(let number): try check(sqlite3_bind_int64(statement, Int32(offset + 1), number))
            case .blob(let bytes):
                try check(keyberth_bind_blob(statement, Int32(offset + 1), bytes, Int32(bytes.count)))
            }
        }
        var elements: [Element] = []
        while true {
            let status: Int32 = sqlite3_step(statement)
            if status == SQLITE_DONE { return elements }
            guard status == SQLITE_ROW else { throw index.failure ?? Self.error(status, from: handle, path: path) }
            elements.append(read(Row(statement: statement)))
        }
    }

    /// Runs `body` on the statement's first row. Whatever it reads meanwhile is from the same instant.
    func holdingFirstRow<Result>(of sql: StaticString, _ body: (Row) throws -> Result) throws -> Result? {
        index.refreshIfIdle()
        let statement: OpaquePointer = try prepared(sql)
        defer { sqlite3_reset(statement) }
        switch sqlite3_step(statement) {
        case SQLITE_ROW: return try body(Row(statement: statement))
        case SQLITE_DONE: return nil
        case let status: throw index.failure ?? Self.error(status, from: handle, path: path)
        }
    }

    /// Runs a read with no lock. Returns nil if it fails, meets a commit, or goes through more than some hundred rows.
    func briefly<Result>(_ read: () throws -> Result) -> Result? {
        var checksLeft: Int32 = 4
        return withUnsafeMutablePointer(to: &checksLeft) { checksLeft in
            sqlite3_progress_handler(
                handle, 500,
                { counter in
                    counter?.assumingMemoryBound(to: Int32.self).pointee -= 1
                    return counter?.load(as: Int32.self) == 0 ? 1 : 0
                }, checksLeft)
            defer { sqlite3_progress_handler(handle, 0, nil, nil) }
            return index.readWithoutLocks { try? read() }
        }
    }

    /// Whether commits wait for the disk. One that does not can be lost in a power cut, until the next one that does.
    private func setDurable(_ isWanted: Bool) throws {
        guard isWanted != isDurable else { return }
        try execute(script: isWanted ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL")
        isDurable = isWanted
    }

    func integer(_ sql: StaticString, _ values: [Value] = []) throws -> Int64? {
        try query(sql, values) { $0.integer(0) }.first
    }

    /// Commits if `body` returns, and rolls back if it throws.
    func transaction<Result>(isDurable: Bool = true, _ body: () throws -> Result) throws -> Result {
        try setDurable(isDurable)
        try run("BEGIN IMMEDIATE")
        defer {
            if sqlite3_get_autocommit(handle) == 0 { sqlite3_exec(handle, "ROLLBACK", nil, nil, nil) }
        }
        let result: Result = try body()
        try run("COMMIT")
        // SQLite is not told when the index cannot be written, and nobody else would see this commit.
        if let failure = index.failure {
            throw StoreError(.system, "\(failure) The change may or may not have been applied.")
        }
        return result
    }

    /// Moves the log into the database and empties it. Returns false if a reader or a fault prevented that.
    func truncateLog() -> Bool {
        index.refreshIfIdle()
        return sqlite3_wal_checkpoint_v2(handle, nil, SQLITE_CHECKPOINT_TRUNCATE, nil, nil) == SQLITE_OK
    }

    private func prepared(_ sql: StaticString) throws -> OpaquePointer {
        if let statement = statements[sql.utf8Start] { return statement }
        var statement: OpaquePointer?
        try check(sqlite3_prepare_v3(handle, sql.description, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &statement, nil))
        guard let statement else { throw Self.error(SQLITE_MISUSE, from: handle, path: path) }
        statements[sql.utf8Start] = statement
        return statement
    }

    private func check(_ status: Int32) throws {
        guard status == SQLITE_OK else { throw index.failure ?? Self.error(status, from: handle, path: path) }
    }
}
#endif
