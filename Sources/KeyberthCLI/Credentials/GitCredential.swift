import FoundationEssentials
import Keyberth

/// Lines of `key=value`, as git and its credential helpers exchange them. The values need not be UTF-8.
struct GitCredential: Equatable {
    /// All that is stored or given to git. A refresh token is not among them.
    private static let keptKeys: [String] = ["username", "password", "password_expiry_utc"]

    private var values: [String: Secret] = [:]

    /// Reads as many as there are, each up to an empty line. Nil if a line has another form.
    static func all(in text: Secret) -> [GitCredential]? {
        text.withBytes { bytes in
            var found: [GitCredential] = [GitCredential()]
            for var line in bytes.split(separator: 0x0A, omittingEmptySubsequences: false) {
                if line.last == 0x0D { line.removeLast() }
                guard !line.isEmpty else {
                    found.append(GitCredential())
                    continue
                }
                guard let sign = line.firstIndex(of: UInt8(ascii: "=")), !line.contains(0) else { return nil }
                let key: String = String(decoding: line[..<sign], as: UTF8.self)
                found[found.count - 1].values[key] = Secret(bytes: line[(sign + 1)...])
            }
            return found.filter { !$0.values.isEmpty }
        }
    }

    subscript(key: String) -> Secret? {
        get { values[key] }
        set { values[key] = newValue }
    }

    /// The protocol, the host and its port. Nil without a protocol.
    var origin: String? {
        values["protocol"]?.revealText().flatMap { scheme in
            (values["host"] ?? Secret("")).revealText().map { "\(scheme)://\($0)".lowercased() }
        }
    }

    /// The origin and, where git is set to tell repositories apart, the path.
    var url: String? {
        guard let path = values["path"] else { return origin }
        return origin.flatMap { origin in path.revealText().map { "\(origin)/\($0)" } }
    }

    var hasExpired: Bool {
        values["password_expiry_utc"]?.revealText().flatMap { Double($0) }.map { $0 < Date().timeIntervalSince1970 }
            ?? false
    }

    /// The lines to store or to answer with.
    var text: Secret {
        Secret(
            keyFrom: Self.keptKeys.flatMap { key in values[key].map { [Secret("\(key)="), $0, Secret("\n")] } ?? [] })
    }

    /// Whether it has the request's value for each of the keys that the request gives.
    func matches(_ request: GitCredential, in keys: String...) -> Bool {
        keys.allSatisfy { request[$0] == nil || request[$0] == self[$0] }
    }
}
