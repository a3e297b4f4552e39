#if Vault && SecretService && Postgres
import CPostgres
import KeyberthSystem

/// One blocking libpq connection with a prepared statement and binary results. Each read returns its nanoseconds.
final class PostgresBaseline {
    private let pq: Functions
    private let connection: OpaquePointer?

    init(url: String, items: Int) throws {
        pq = try Functions()
        connection = pq.connectdb(url)
        try finish(pq.exec(connection, "CREATE TABLE baseline (name text PRIMARY KEY, value bytea NOT NULL); BEGIN"))
        for item in 0..<items {
            let sealed: [UInt8] = BaselineCipher.seal(Array(Payload(item: item).text.utf8))
            try "item-\(item)".withCString { name in
                try sealed.withUnsafeBytes { value in
                    let values: [UnsafePointer<CChar>?] = [
                        name, value.baseAddress?.assumingMemoryBound(to: CChar.self),
                    ]
                    try finish(
                        pq.execParams(
                            connection, "INSERT INTO baseline VALUES ($1, $2)", 2, nil, values,
                            [0, Int32(value.count)], [0, 1], 0))
                }
            }
        }
        try finish(pq.exec(connection, "COMMIT; ANALYZE"))
        try finish(pq.prepare(connection, "read", "SELECT value FROM baseline WHERE name = $1", 1, nil))
    }

    deinit { pq.finish(connection) }

    func read(_ expected: Payload) throws -> Int {
        try "item-\(expected.item)".withCString { name in
            let watch: Stopwatch = Stopwatch()
            let result: OpaquePointer? = pq.execPrepared(connection, "read", 1, [name], nil, nil, 1)
            let value: [UInt8] =
                pq.ntuples(result) == 1
                ? BaselineCipher.open(pq.getvalue(result, 0, 0), count: Int(pq.getlength(result, 0, 0))) : []
            pq.clear(result)
            let nanoseconds: Int = watch.nanoseconds
            try expected.check(String(decoding: value, as: UTF8.self))
            return nanoseconds
        }
    }

    private func finish(_ result: OpaquePointer?) throws {
        defer { pq.clear(result) }
        guard pq.resultStatus(result) == PGRES_COMMAND_OK else {
            throw baselineFailure("PostgreSQL", pq.errorMessage(connection).map { String(cString: $0) } ?? "")
        }
    }
}

/// The part of libpq that the baseline calls. The backend loads the library at run time, so nothing links it.
private struct Functions {
    typealias Handle = OpaquePointer?
    typealias CString = UnsafePointer<CChar>?
    typealias Numbers = UnsafePointer<Int32>?
    typealias Values = UnsafePointer<CString>?

    let connectdb: @convention(c) (CString) -> Handle
    let finish: @convention(c) (Handle) -> Void
    let errorMessage: @convention(c) (Handle) -> CString
    let exec: @convention(c) (Handle, CString) -> Handle
    let execParams:
        @convention(c) (Handle, CString, Int32, UnsafePointer<Oid>?, Values, Numbers, Numbers, Int32) -> Handle
    let prepare: @convention(c) (Handle, CString, CString, Int32, UnsafePointer<Oid>?) -> Handle
    let execPrepared: @convention(c) (Handle, CString, Int32, Values, Numbers, Numbers, Int32) -> Handle
    let resultStatus: @convention(c) (Handle) -> ExecStatusType
    let ntuples: @convention(c) (Handle) -> Int32
    let getvalue: @convention(c) (Handle, Int32, Int32) -> UnsafeRawPointer?
    let getlength: @convention(c) (Handle, Int32, Int32) -> Int32
    let clear: @convention(c) (Handle) -> Void

    init() throws {
        let library: SharedLibrary = try SharedLibrary(
            ["libpq.so.5"], neededBy: "The benchmark", debianPackage: "libpq5")
        connectdb = try library.function("PQconnectdb")
        finish = try library.function("PQfinish")
        errorMessage = try library.function("PQerrorMessage")
        exec = try library.function("PQexec")
        execParams = try library.function("PQexecParams")
        prepare = try library.function("PQprepare")
        execPrepared = try library.function("PQexecPrepared")
        resultStatus = try library.function("PQresultStatus")
        ntuples = try library.function("PQntuples")
        getvalue = try library.function("PQgetvalue")
        getlength = try library.function("PQgetlength")
        clear = try library.function("PQclear")
    }
}
#endif
