#if Postgres
import CPostgres
import Keyberth
import KeyberthPluginKit

/// libpq's functions, each named as there without its `PQ`. Only a program that opens this backend loads the library.
final class LibPQ: Sendable {
    typealias Handle = OpaquePointer?
    typealias CString = UnsafePointer<CChar>?
    typealias Options = UnsafeMutablePointer<PQconninfoOption>?
    typealias Numbers = UnsafePointer<Int32>?

    private static let loaded: Result<LibPQ, any Error> = Result { try LibPQ() }

    let conninfoParse: @convention(c) (CString, UnsafeMutableRawPointer?) -> Options
    let conninfo: @convention(c) (Handle) -> Options
    let conninfoFree: @convention(c) (Options) -> Void
    let connectStart: @convention(c) (CString) -> Handle
    let connectPoll: @convention(c) (Handle) -> PostgresPollingStatusType
    let finish: @convention(c) (Handle) -> Void
    let status: @convention(c) (Handle) -> ConnStatusType
    let transactionStatus: @convention(c) (Handle) -> PGTransactionStatusType
    let socket: @convention(c) (Handle) -> Int32
    let backendPID: @convention(c) (Handle) -> Int32
    let errorMessage: @convention(c) (Handle) -> CString
    let connectionNeedsPassword: @convention(c) (Handle) -> Int32
    let setErrorVerbosity: @convention(c) (Handle, PGVerbosity) -> PGVerbosity
    let setNoticeProcessor: @convention(c) (Handle, PQnoticeProcessor?, UnsafeMutableRawPointer?) -> PQnoticeProcessor?
    let setnonblocking: @convention(c) (Handle, Int32) -> Int32
    let enterPipelineMode: @convention(c) (Handle) -> Int32
    let pipelineSync: @convention(c) (Handle) -> Int32
    let sendPrepare: @convention(c) (Handle, CString, CString, Int32, UnsafePointer<Oid>?) -> Int32
    let sendQueryPrepared:
        @convention(c) (Handle, CString, Int32, UnsafePointer<CString>?, Numbers, Numbers, Int32) -> Int32
    let sendQueryParams:
        @convention(c) (Handle, CString, Int32, UnsafePointer<Oid>?, UnsafePointer<CString>?, Numbers, Numbers, Int32)
            -> Int32
    let flush: @convention(c) (Handle) -> Int32
    let consumeInput: @convention(c) (Handle) -> Int32
    let isBusy: @convention(c) (Handle) -> Int32
    let getResult: @convention(c) (Handle) -> Handle
    let notifies: @convention(c) (Handle) -> UnsafeMutablePointer<PGnotify>?
    let freemem: @convention(c) (UnsafeMutableRawPointer?) -> Void
    let clear: @convention(c) (Handle) -> Void
    let resultStatus: @convention(c) (Handle) -> ExecStatusType
    let resultErrorMessage: @convention(c) (Handle) -> CString
    let resultErrorField: @convention(c) (Handle, Int32) -> CString
    let ntuples: @convention(c) (Handle) -> Int32
    let cmdTuples: @convention(c) (Handle) -> CString
    let getisnull: @convention(c) (Handle, Int32, Int32) -> Int32
    let getvalue: @convention(c) (Handle, Int32, Int32) -> CString
    let getlength: @convention(c) (Handle, Int32, Int32) -> Int32

    static func load() throws -> LibPQ { try StoreError.translating { try loaded.get() } }

    private init() throws {
        let library: SharedLibrary = try SharedLibrary(
            ["libpq.so.5"], neededBy: "The backend postgres", debianPackage: "libpq5")
        conninfoParse = try library.function("PQconninfoParse")
        conninfo = try library.function("PQconninfo")
        conninfoFree = try library.function("PQconninfoFree")
        connectStart = try library.function("PQconnectStart")
        connectPoll = try library.function("PQconnectPoll")
        finish = try library.function("PQfinish")
        status = try library.function("PQstatus")
        transactionStatus = try library.function("PQtransactionStatus")
        socket = try library.function("PQsocket")
        backendPID = try library.function("PQbackendPID")
        errorMessage = try library.function("PQerrorMessage")
        connectionNeedsPassword = try library.function("PQconnectionNeedsPassword")
        setErrorVerbosity = try library.function("PQsetErrorVerbosity")
        setNoticeProcessor = try library.function("PQsetNoticeProcessor")
        setnonblocking = try library.function("PQsetnonblocking")
        enterPipelineMode = try library.function("PQenterPipelineMode")
        pipelineSync = try library.function("PQpipelineSync")
        sendPrepare = try library.function("PQsendPrepare")
        sendQueryPrepared = try library.function("PQsendQueryPrepared")
        sendQueryParams = try library.function("PQsendQueryParams")
        flush = try library.function("PQflush")
        consumeInput = try library.function("PQconsumeInput")
        isBusy = try library.function("PQisBusy")
        getResult = try library.function("PQgetResult")
        notifies = try library.function("PQnotifies")
        freemem = try library.function("PQfreemem")
        clear = try library.function("PQclear")
        resultStatus = try library.function("PQresultStatus")
        resultErrorMessage = try library.function("PQresultErrorMessage")
        resultErrorField = try library.function("PQresultErrorField")
        ntuples = try library.function("PQntuples")
        cmdTuples = try library.function("PQcmdTuples")
        getisnull = try library.function("PQgetisnull")
        getvalue = try library.function("PQgetvalue")
        getlength = try library.function("PQgetlength")
        ConnectGate.closeAtExit()
    }

    /// Frees a list of options, and returns each one's keyword, environment variable and value.
    func take(_ options: Options) -> [(keyword: String, variable: String?, value: String?)] {
        guard let options else { return [] }
        defer { conninfoFree(options) }
        return sequence(first: options, next: { $0 + 1 }).prefix { $0.pointee.keyword != nil }.map { option in
            (
                String(cString: option.pointee.keyword), option.pointee.envvar.map { String(cString: $0) },
                option.pointee.val.map { String(cString: $0) }
            )
        }
    }
}

extension String {
    /// A text of libpq's, or an empty one for NULL.
    init(libpq text: LibPQ.CString) { self = text.map { String(cString: $0) } ?? "" }
}
#endif
