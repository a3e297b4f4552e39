import FoundationEssentials
public import Keyberth

/// A token server's answer.
public struct HTTPTransportResponse: Sendable {
    /// The HTTP status.
    public let status: Int
    /// By name in lower case. Only those that are read are kept, since a cookie is a secret too.
    let headers: [String: String]
    /// The body, which may hold tokens.
    public let body: Secret

    /// Makes a response. Of the headers, whose names may be in any letter case, `Date` and `Retry-After` are used.
    public init(status: Int, headers: [String: String] = [:], body: Secret) {
        self.status = status
        self.headers = Dictionary(headers.map { ($0.key.lowercased(), $0.value) }) { $1 }
            .filter { $0.key == "date" || $0.key == "retry-after" }
        self.body = body
    }

    var isSuccess: Bool { (200..<300).contains(status) }

    /// Whether the server judged the request. One that is failing or overloaded may blame a good token.
    var isVerdict: Bool { isSuccess || ((400..<500).contains(status) && status != 408 && status != 429) }

    /// What the server's clock read.
    var date: Date? { headers["date"].flatMap(Timestamp.date) }

    /// The pause that the server asks for. It is zero if the server is in trouble and asks for none.
    var retryAfter: Duration? {
        let text: String = headers["retry-after"] ?? ""
        let seconds: Double? =
            Double(text).flatMap { $0 < 1e9 ? $0 : nil } ?? Timestamp.date(text)?.timeIntervalSince(date ?? Date())
        if let seconds, seconds > 0 { return .seconds(min(seconds, 86_400)) }
        return status == 429 || status >= 500 ? .zero : nil
    }
}
