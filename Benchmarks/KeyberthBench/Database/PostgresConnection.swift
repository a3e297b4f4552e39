#if Vault && SecretService && Postgres
import CPostgres
import Glibc
import Keyberth
import KeyberthSystem

/// One blocking libpq connection, which shares no code with the backend's.
final class PostgresConnection {
    private let pq: Functions
    private let handle: OpaquePointer?

    init(url: String) throws {
        pq = try Functions()
        // The URL comes last, so that a time-out of its own wins.
        let keywordsAndValues: [String] = ["connect_timeout", "dbname", "30", url]
        let words: [UnsafeMutablePointer<CChar>?] = keywordsAndValues.map { strdup($0) }
        defer { for word in words { free(word) } }
        let texts: [UnsafePointer<CChar>?] = words.map { UnsafePointer($0) }
        handle = pq.connectdbParams([texts[0], texts[1], nil], [texts[2], texts[3], nil], 1)
        // libpq's own message can quote parts of the URL.
        guard pq.status(handle) == CONNECTION_OK else {
            throw StoreError(.unreachable, "Cannot connect to PostgreSQL.")
        }
    }

    deinit { pq.finish(handle) }

    /// Runs statements, and returns the first value of the last one's result, if it has any.
    @discardableResult
    func run(_ sql: String) throws -> String? {
        try finish(pq.exec(handle, sql)) { String(decoding: $0, as: UTF8.self) }
    }

    func prepare(_ name: String, as sql: String) throws {
        try finish(pq.prepare(handle, name, sql, 0, nil)) { _ in }
    }

    /// Runs a prepared statement with binary parameters, and has `use` look at the first value of its result.
    @discardableResult
    func run<Value>(prepared name: String, key: String, value: [UInt8] = [], use: (UnsafeRawBufferPointer) -> Value)
        throws -> Value?
    {
        try key.withCString { key in
            try value.withUnsafeBytes { value in
                let values: [UnsafePointer<CChar>?] = [key, value.baseAddress?.assumingMemoryBound(to: CChar.self)]
                return try finish(
                    pq.execPrepared(handle, name, value.isEmpty ? 1 : 2, values, [0, Int32(value.count)], [0, 1], 1),
                    use: use)
            }
        }
    }

    @discardableResult
    private func finish<Value>(_ result: OpaquePointer?, use: (UnsafeRawBufferPointer) -> Value) throws -> Value? {
        defer { pq.clear(result) }
        let status: ExecStatusType = pq.resultStatus(result)
        guard status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK else {
            let primaryMessage: Int32 = Int32(UInt8(ascii: "M"))
            let cause: String? = pq.resultErrorField(result, primaryMessage).map { String(cString: $0) }
            throw StoreError(.system, "A statement failed in PostgreSQL: \(cause ?? "the connection was lost").")
        }
        guard pq.ntuples(result) > 0 else { return nil }
        return use(UnsafeRawBufferPointer(start: pq.getvalue(result, 0, 0), count: Int(pq.getlength(result, 0, 0))))
    }
}

/// The part of libpq that the benchmark calls. The backend loads the library at run time, so nothing links it.
private struct Functions {
    typealias Handle = OpaquePointer?
    typealias CString = UnsafePointer<CChar>?
    typealias Numbers = UnsafePointer<Int32>?
    typealias Values = UnsafePointer<CString>?

    let connectdbParams: @convention(c) (Values, Values, Int32) -> Handle
    let status: @convention(c) (Handle) -> ConnStatusType
    let finish: @convention(c) (Handle) -> Void
    let exec: @convention(c) (Handle, CString) -> Handle
    let prepare: @convention(c) (Handle, CString, CString, Int32, UnsafePointer<Oid>?) -> Handle
    let execPrepared: @convention(c) (Handle, CString, Int32, Values, Numbers, Numbers, Int32) -> Handle
    let resultStatus: @convention(c) (Handle) -> ExecStatusType
    let resultErrorField: @convention(c) (Handle, Int32) -> CString
    let ntuples: @convention(c) (Handle) -> Int32
    let getvalue: @convention(c) (Handle, Int32, Int32) -> UnsafeRawPointer?
    let getlength: @convention(c) (Handle, Int32, Int32) -> Int32
    let clear: @convention(c) (Handle) -> Void

    init() throws {
        let library: SharedLibrary = try SharedLibrary(
            ["libpq.so.5"], neededBy: "The benchmark", debianPackage: "libpq5")
        connectdbParams = try library.function("PQconnectdbParams")
        status = try library.function("PQstatus")
        finish = try library.function("PQfinish")
        exec = try library.function("PQexec")
        prepare = try library.function("PQprepare")
        execPrepared = try library.function("PQexecPrepared")
        resultStatus = try library.function("PQresultStatus")
        resultErrorField = try library.function("PQresultErrorField")
        ntuples = try library.function("PQntuples")
        getvalue = try library.function("PQgetvalue")
        getlength = try library.function("PQgetlength")
        clear = try library.function("PQclear")
    }
}
#endif
