import CCurl
import Glibc
import Keyberth
import KeyberthSystem

/// The few functions of libcurl that one request takes.
struct Curl: @unchecked Sendable {
    /// The numbers of `CURLoption`, which libcurl never changes.
    enum Option: Int32 {
        case sslVersion = 32
        case noProgress = 43
        case postFieldSize = 60
        case noSignal = 99
        case connectTimeoutMS = 156
        case protocols = 181
        case tcpKeepAlive = 213
        case suppressConnectHeaders = 265
        case writeData = 10_001
        case url = 10_002
        case proxy = 10_004
        case postFields = 10_015
        case userAgent = 10_018
        case httpHeader = 10_023
        case headerData = 10_029
        case customRequest = 10_036
        case progressData = 10_057
        case caInfo = 10_065
        case caPath = 10_097
        case acceptEncoding = 10_102
        case writeFunction = 20_011
        case headerFunction = 20_079
        case progressFunction = 20_219
    }

    /// One transfer's handle. Use and free it within one call of a ``BlockingQueue``, which keeps SIGPIPE away.
    final class Handle {
        private let curl: Curl
        private let easy: UnsafeMutableRawPointer
        private var headers: UnsafeMutableRawPointer?

        init(_ curl: Curl) throws {
            guard let easy = curl.easyInit() else { throw SystemError(errno: ENOMEM, "start a request") }
            self.curl = curl
            self.easy = easy
        }

        deinit {
            curl.easyCleanup(easy)
            curl.listFree(headers)
        }

        func set(_ option: Option, _ value: Int) throws {
            try check(keyberth_curl_with_number(curl.setOption, easy, option.rawValue, value), option)
        }

        /// libcurl copies text. Anything else must outlive the transfer.
        func set(_ option: Option, _ value: UnsafeRawPointer?) throws {
            try check(keyberth_curl_with_pointer(curl.setOption, easy, option.rawValue, value), option)
        }

        func set(_ option: Option, text: String) throws { try text.withCString { try set(option, $0) } }

        func addHeader(_ name: String, _ value: Secret) throws {
            let line: Secret = Secret(keyFrom: [Secret("\(name): "), value, Secret("\0")])
            guard let list = line.withBytes({ curl.listAppend(headers, $0.baseAddress) }) else {
                throw SystemError(errno: ENOMEM, "start a request")
            }
            headers = list
            try set(.httpHeader, list)
        }

        /// Blocks until the transfer ends, and returns its `CURLcode`.
        func perform() -> Int32 { curl.easyPerform(easy) }

        private func check(_ code: Int32, _ option: Option) throws {
            guard code != 0 else { return }
            throw StoreError(.configuration, "This libcurl refuses the option \(option). Install a newer one.")
        }
    }

    /// Loaded at the first request, so that a program which makes none starts faster and needs no libcurl.
    static let shared: Result<Curl, any Error> = Result { try Curl() }

    private let setOption: UnsafeMutableRawPointer
    private let easyInit: @convention(c) () -> UnsafeMutableRawPointer?
    private let easyPerform: @convention(c) (UnsafeMutableRawPointer) -> Int32
    private let easyCleanup: @convention(c) (UnsafeMutableRawPointer) -> Void
    private let listAppend: @convention(c) (UnsafeMutableRawPointer?, UnsafeRawPointer?) -> UnsafeMutableRawPointer?
    private let listFree: @convention(c) (UnsafeMutableRawPointer?) -> Void

    private init() throws {
        let library: SharedLibrary = try SharedLibrary(
            ["libcurl.so.4", "libcurl-gnutls.so.4"], neededBy: "A call to the token server", debianPackage: "libcurl4")
        setOption = try library.address(of: "curl_easy_setopt")
        easyInit = try library.function("curl_easy_init")
        easyPerform = try library.function("curl_easy_perform")
        easyCleanup = try library.function("curl_easy_cleanup")
        listAppend = try library.function("curl_slist_append")
        listFree = try library.function("curl_slist_free_all")
        let start: @convention(c) (Int) -> Int32 = try library.function("curl_global_init")
        guard start(3) == 0 else { throw SystemError(.misconfigured, "libcurl does not start. Install it again.") }
        // A library that it needs may have arranged to be torn down at exit, which must wait for a refresh that is under way.
        ExitDelay.runFirst()
    }
}
