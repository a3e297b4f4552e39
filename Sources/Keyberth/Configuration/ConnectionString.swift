import KeyberthSystem

/// A URL, or settings of the form `name=value`, taken apart just far enough to find its passwords and its files.
enum ConnectionString {
    private typealias Pair = (name: String, value: String, text: Substring)

    /// The text without its passwords, or nil if it may hold one that cannot be told from the rest.
    static func withoutPasswords(_ text: String) -> String? {
        guard !text.utf8.contains(0), !text.contains(where: hidesSeparator) else { return nil }
        let parts: [Substring] = text.split(separator: "://", maxSplits: 1, omittingEmptySubsequences: false)
        let isURL: Bool = parts.count == 2 && !parts[0].contains { $0 == "=" || $0.isWhitespace }
        guard let rest = isURL ? url(parts[1], scheme: parts[0]).map({ "\(parts[0])://\($0)" }) : pairs(text) else {
            return nil
        }
        return mayHoldPassword(rest, isURL: isURL) ? nil : rest
    }

    /// A combining mark makes one character with the `:` or `=` before it, which libpq still takes for a separator.
    private static func hidesSeparator(_ character: Character) -> Bool {
        !character.isASCII && character.utf8.contains { $0 <= 0x20 || #":/@?&=;'"\"#.utf8.contains($0) }
    }

    /// Whether an option or a parameter of this name holds a credential. It errs on the side of yes.
    static func namesPassword(_ name: String) -> Bool {
        let lower: String = name.lowercased()
        // These say where a credential is, or whose it is.
        let places: [String] = ["file", "path", "dir", "folder", "url", "name", "prefix", "sslkey"]
        if places.contains(where: lower.hasSuffix) { return false }
        return CredentialKey.isSensitive(name, inherited: false)
            || ["password", "passwd", "passphrase", "secret", "%"].contains { lower.contains($0) }
            || ["key", "auth", "pass", "pw", "pwd", "pin", "psk", "sig", "signature", "cred", "creds", "login"]
                .contains(where: lower.hasSuffix)
    }

    /// `rest` is what follows the scheme.
    private static func url(_ rest: Substring, scheme: Substring) -> String? {
        var user: String = ""
        var place: Substring = rest
        if let at = rest.prefix(while: { $0 != "/" }).lastIndex(of: "@") {
            let name: Substring = rest[..<at].prefix { $0 != ":" }
            // Some services take a token in the user's place. PostgreSQL has long names there, and no token.
            guard !name.contains("?"), name.count < 20 || scheme.hasPrefix("postgres") else { return nil }
            user = "\(name)@"
            place = rest[rest.index(after: at)...]
        }
        let halves: [Substring] = place.split(separator: "?", maxSplits: 1, omittingEmptySubsequences: false)
        let kept: [Substring] = halves.dropFirst().flatMap { $0.split(separator: "&") }.filter {
            !namesPassword(String($0.prefix { $0 != "=" }))
        }
        // With an unescaped slash in a password, its end is what looks like the path or a parameter.
        guard !halves[0].contains("@"), kept.allSatisfy({ !$0.contains("@") || $0.hasPrefix("user=") }) else {
            return nil
        }
        return user + halves[0] + (kept.isEmpty ? "" : "?" + kept.joined(separator: "&"))
    }

    private static func pairs(_ text: String) -> String? {
        let (pairs, isWhole): ([Pair], Bool) = pairs(in: text)
        let kept: [Pair] = pairs.filter { !namesPassword($0.name) }
        guard kept.count < pairs.count else { return text }
        return isWhole ? kept.map(\.text).joined(separator: " ") : nil
    }

    /// libpq's form: white space between the pairs and around `=`, single quotes, and backslashes.
    private static func pairs(in text: String) -> (pairs: [Pair], isWhole: Bool) {
        var rest: Substring = text.drop(while: \.isWhitespace)
        var pairs: [Pair] = []
        while !rest.isEmpty {
            let start: Substring = rest
            let name: Substring = rest.prefix { $0 != "=" && !$0.isWhitespace }
            rest = rest[name.endIndex...].drop(while: \.isWhitespace)
            guard rest.popFirst() == "=" else { return (pairs, false) }
            rest = rest.drop(while: \.isWhitespace)
            let isQuoted: Bool = rest.first == "'"
            if isQuoted { rest.removeFirst() }
            var value: String = ""
            while let next = rest.first, isQuoted || !next.isWhitespace {
                rest.removeFirst()
                if isQuoted, next == "'" { break }
                if let character = next == "\\" ? rest.popFirst() : next { value.append(character) }
            }
            pairs.append((String(name), value, start[..<rest.startIndex]))
            rest = rest.drop(while: \.isWhitespace)
        }
        return (pairs, true)
    }

    /// The values of the parameters or settings with these names.
    static func values(of names: Set<String>, in text: String) -> [String] {
        guard text.hasPrefix("postgres://") || text.hasPrefix("postgresql://") else {
            return pairs(in: text).pairs.filter { names.contains($0.name) }.map(\.value)
        }
        return text.drop { $0 != "?" }.dropFirst().split(separator: "&").compactMap { parameter in
            guard names.contains(String(parameter.prefix { $0 != "=" })) else { return nil }
            return unescaped(parameter.drop { $0 != "=" }.dropFirst())
        }
    }

    static func passwords(in text: String) -> [String] {
        let authority: Substring =
            text.split(separator: "://", maxSplits: 1).dropFirst().first?.prefix { $0 != "/" } ?? ""
        let login: Substring = authority.lastIndex(of: "@").map { authority[..<$0] } ?? ""
        return values(of: ["password", "sslpassword"], in: text) + [unescaped(login.drop { $0 != ":" }.dropFirst())]
    }

    static func unescaped(_ text: Substring) -> String {
        let parts: [Substring] = text.split(separator: "%", omittingEmptySubsequences: false)
        let escaped: [UInt8] = parts.dropFirst().flatMap {
            (Hex.decode(Array($0.utf8.prefix(2))) ?? []) + $0.utf8.dropFirst(2)
        }
        return String(decoding: parts[0].utf8 + escaped, as: UTF8.self)
    }

    /// Catches the forms that are not taken apart, such as `a=1;Password=2`, JSON and `user:password@host`.
    private static func mayHoldPassword(_ text: String, isURL: Bool) -> Bool {
        if CredentialSigns.form(of: Array(text.utf8)) != nil { return true }
        if !isURL, text.split(separator: " ").contains(where: { $0.drop { $0 != ":" }.contains("@") }) { return true }
        let packed: Substring = Substring(text.lowercased().filter { !$0.isWhitespace && $0 != "\"" })
        return ["password", "passwd", "passphrase", "pwd", "secret", "token", "apikey", "accountkey", "authorization"]
            .contains { word in ["=", ":", "%3d"].contains { packed.contains(word + $0) } }
    }

    /// The parts that say whom a password is shown to: all but the name of the database.
    private static func server(of text: String) -> [Substring] {
        let parts: [Substring] = text.split(separator: "://", maxSplits: 1, omittingEmptySubsequences: false)
        guard parts.count == 2 else { return text.split(separator: " ").filter { !$0.hasPrefix("dbname=") } }
        let parameters: [Substring] = parts[1].drop { $0 != "?" }.dropFirst().split(separator: "&")
        return [parts[0], parts[1].prefix { $0 != "/" && $0 != "?" }] + parameters.filter { !$0.hasPrefix("dbname=") }
    }

    /// `recorded` with the passwords of `current`, if both name one server and user. No other server may see them.
    static func restoring(_ recorded: String, from current: String) -> String? {
        guard let bare = withoutPasswords(current), !recorded.isEmpty else { return nil }
        if bare == recorded { return current }
        guard server(of: bare) == server(of: recorded) else { return nil }
        guard let old = recorded.split(separator: "://", maxSplits: 1).dropFirst().first else {
            // Of two equal names, the later counts.
            return recorded.split(separator: " ").last { $0.hasPrefix("dbname=") }.map { "\(current) \($0)" }
        }
        let parts: [Substring] = current.split(separator: "://", maxSplits: 1)
        guard parts.count == 2, parts[1].contains("/"), !current.contains("dbname="), !old.contains("dbname=") else {
            return nil
        }
        let authority: Substring = parts[1].prefix { $0 != "/" }
        let path: Substring = old.prefix { $0 != "?" }.drop { $0 != "/" }
        return "\(parts[0])://\(authority)\(path)\(parts[1][authority.endIndex...].drop { $0 != "?" })"
    }
}
