/// The user, the password and the host of a URL.
struct Address {
    private(set) var user: Bytes = []
    private(set) var password: Bytes?
    let host: Bytes

    /// `rest` is what follows `://`, and may go on past the URL.
    init(_ rest: Bytes) {
        let whole: Bytes = rest.prefix { !$0.isBlank }
        var authority: Bytes = whole.prefix { !$0.isOne(of: "/?#") }
        // A password that was not escaped may have any of those three in it. It then stands where only a port could.
        if !authority.holds("@"), !authority.starts(with: "["), let colon = authority.index(of: ":"),
            authority[(colon + 1)...].first.map({ !$0.isOne(of: "${%<") }) == true,
            !authority[(colon + 1)...].prefix(while: \.isLetterOrDigit).allSatisfy(\.isDigit),
            let at = whole.index(of: "@")
        {
            authority = whole[..<whole[at...].prefix { !$0.isOne(of: "/?#") }.endIndex]
        }
        guard let at = authority.lastIndex(of: UInt8(ascii: "@")) else {
            host = authority
            return
        }
        host = authority[(at + 1)...]
        user = authority[..<at].prefix { $0 != UInt8(ascii: ":") }
        if user.endIndex < at { password = authority[(user.endIndex + 1)..<at] }
    }

    var hasPassword: Bool {
        guard let password, !Placeholder.matches(password) else { return false }
        // This pair is how every manual writes a URL.
        return
            !(["user", "username"].contains(user.lowercased.text)
            && ["pass", "password"].contains(password.lowercased.text))
    }

    /// Git hosts take a token in the user's place. The public key in a Sentry address is shorter.
    var hasTokenAsUser: Bool { user.count >= 36 && user.allSatisfy(\.isLetterOrDigit) && !Placeholder.matches(user) }
}
