import Keyberth
import KeyberthSystem

/// Collects what libcurl receives, on the thread of its transfer.
final class IncomingReply {
    private typealias Receive = @convention(c) (UnsafeRawPointer?, Int, Int, UnsafeMutableRawPointer) -> Int
    private typealias Progress = @convention(c) (UnsafeMutableRawPointer, Int64, Int64, Int64, Int64) -> Int32

    private(set) var isTooLarge: Bool = false
    private let call: BlockingCall
    private var status: Int = 0
    private var headers: [String: String] = [:]
    private var headerSize: Int = 0
    private var body: [Secret] = []
    private var bodySize: Int = 0

    init(for call: BlockingCall) { self.call = call }

    /// This value must outlive the transfer.
    func attach(to handle: Curl.Handle) throws {
        let header: Receive = { IncomingReply.at($3).take(header: UnsafeRawBufferPointer(start: $0, count: $2)) }
        let write: Receive = { IncomingReply.at($3).take(body: UnsafeRawBufferPointer(start: $0, count: $2)) }
        // libcurl asks at least once a second.
        let progress: Progress = { reply, _, _, _, _ in IncomingReply.at(reply).call.isCancelled ? 1 : 0 }
        try handle.set(.headerFunction, unsafeBitCast(header, to: UnsafeRawPointer.self))
        try handle.set(.writeFunction, unsafeBitCast(write, to: UnsafeRawPointer.self))
        try handle.set(.progressFunction, unsafeBitCast(progress, to: UnsafeRawPointer.self))
        for option: Curl.Option in [.headerData, .writeData, .progressData] {
            try handle.set(option, Unmanaged.passUnretained(self).toOpaque())
        }
        try handle.set(.noProgress, 0)
    }

    /// The response, if it is whole. A JSON object shows by itself that it is, even if the connection ended badly.
    func response(isComplete: Bool) -> HTTPTransportResponse? {
        let joined: Secret = Secret(keyFrom: body)
        guard !isComplete else { return HTTPTransportResponse(status: status, headers: headers, body: joined) }
        var bytes: [UInt8] = joined.revealBytes()
        defer { Secret.wipe(&bytes) }
        guard status == 200, (try? JSON(parsingLeniently: bytes, of: "reply"))?.members != nil else { return nil }
        return HTTPTransportResponse(status: status, headers: headers, body: joined)
    }

    private static func at(_ pointer: UnsafeMutableRawPointer) -> IncomingReply {
        Unmanaged<IncomingReply>.fromOpaque(pointer).takeUnretainedValue()
    }

    /// Like the next, it returns the bytes taken. Any other number ends the transfer.
    func take(header bytes: UnsafeRawBufferPointer) -> Int {
        headerSize += bytes.count
        isTooLarge = isTooLarge || headerSize > Limits.secret
        let line: String = String(decoding: bytes.prefix { $0 != 0x0D && $0 != 0x0A }, as: UTF8.self)
        if line.hasPrefix("HTTP/") {
            // Interim responses come first.
            if status < 200 {
                (status, headers) = (line.split(separator: " ").dropFirst().first.flatMap { Int($0) } ?? 0, [:])
            }
        } else if let colon = line.firstIndex(of: ":") {
            let words: [Substring] = line[colon...].dropFirst().split(whereSeparator: \.isWhitespace)
            headers[line[..<colon].lowercased()] = words.joined(separator: " ")
        }
        return isTooLarge ? -1 : bytes.count
    }

    private func take(body bytes: UnsafeRawBufferPointer) -> Int {
        bodySize += bytes.count
        isTooLarge = isTooLarge || bodySize > Limits.secret
        if !isTooLarge { body.append(Secret(bytes: bytes)) }
        return isTooLarge ? -1 : bytes.count
    }
}
