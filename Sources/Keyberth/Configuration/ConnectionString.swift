import KeyberthSystem

/// A URL, or settings of the form `name=value`, taken apart just far enough to find its passwords and its files.
enum ConnectionString {
    /// One for each scalar. In a `String`, a combining mark would hide the `:` or `=` before it, which libpq still sees.
    private typealias Letters = ArraySlice<Character>
    private typealias Pair = (name: String, value: String, text: Letters)

    /// The text without its passwords, or nil if it may hold one that cannot be told from the rest.
    static func withoutPasswords(_ text: String) -> String? {
        guard !text.utf8.contains(0) else { return nil }
        let parts: [Letters] = text.letters.split(separator: "://", maxSplits: 1, omittingEmptySubsequences: false)
        let isURL: Bool = parts.count == 2 && !parts[0].contains { $0 == "=" || $0.isWhitespace }
        guard let rest = isURL ? url(parts[1], scheme: String(parts[0])) : pairs(text) else { return nil }
        return mayHoldPassword(rest, isURL: isURL) ? nil : rest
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
    private static func url(_ rest: Letters, scheme: String) -> String? {
        var user: String = ""
        var place: Letters = rest
        if let at = endOfLogin(in: rest) {
            let name: Letters = rest[..<at].prefix { $0 != ":" }
            // Some services take a token in the user's place. PostgreSQL has long names there, and no token.
            guard !name.contains("?"), name.count < 20 || scheme.hasPrefix("postgres") else { return nil }
            user = "\(String(name))@"
            place = rest[rest.index(after: at)...]
        }
        let halves: [Letters] = place.split(separator: "?", maxSplits: 1, omittingEmptySubsequences: false)
        let kept: [Letters] = halves.dropFirst().flatMap { $0.split(separator: "&") }.filter {
            !namesPassword(String($0.prefix { $0 != "=" }))
        }
        // With an unescaped slash in a password, its end is what looks like the path or a parameter.
        guard !halves[0].contains("@"),
            kept.allSatisfy({ !$0.contains("@") || $0.starts(with: "user=") || $0.starts(with: "application_name=") })
        else { return nil }
        return "\(scheme)://\(user)\(String(halves[0]))\(kept.isEmpty ? "" : "?")\(String(kept.joined(separator: "&")))"
    }

    /// The `@` after the user and the password. With no path, a later one may be in a parameter.
    private static func endOfLogin(in rest: Letters) -> Int? {
        rest.prefix { $0 != "/" }.drop { $0 != "@" }.prefix { $0 != "?" }.lastIndex(of: "@")
    }

    /// The path and the query. A password before them may hold a `?`.
    private static func tail(of rest: Letters) -> Letters {
        rest[(endOfLogin(in: rest) ?? rest.startIndex)...].drop { $0 != "/" && $0 != "?" }
    }

    private static func afterScheme(_ text: String) -> Letters {
        text.letters.split(separator: "://", maxSplits: 1).dropFirst().first ?? []
    }

    private static func pairs(_ text: String) -> String? {
        let (pairs, isWhole): ([Pair], Bool) = pairs(in: text)
        let kept: [Pair] = pairs.filter { !namesPassword($0.name) }
        guard kept.count < pairs.count else { return text }
        return isWhole ? String(kept.map(\.text).joined(separator: " ")) : nil
    }

    /// libpq's form: white space between the pairs and around `=`, single quotes, and backslashes.
    private static func pairs(in text: String) -> (pairs: [Pair], isWhole: Bool) {
        var rest: Letters = text.letters.drop(while: \.isBlank)
        var pairs: [Pair] = []
        while !rest.isEmpty {
            let start: Letters = rest
            let name: Letters = rest.prefix { $0 != "=" && !$0.isBlank }
            rest = rest[name.endIndex...].drop(while: \.isBlank)
            guard rest.popFirst() == "=" else { return (pairs, false) }
            rest = rest.drop(while: \.isBlank)
            let isQuoted: Bool = rest.first == "'"
            if isQuoted { rest.removeFirst() }
            var value: String = ""
            while let next = rest.first, isQuoted || !next.isBlank {
                rest.removeFirst()
                if isQuoted, next == "'" { break }
                if let character = next == "\\" ? rest.popFirst() : next { value.append(character) }
            }
            pairs.append((String(name), value, start[..<rest.startIndex]))
            rest = rest.drop(while: \.isBlank)
        }
        return (pairs, true)
    }

    /// The values of the parameters or settings with these names.
    static func values(of names: Set<String>, in text: String) -> [String] {
        guard text.letters.starts(with: "postgres://") || text.letters.starts(with: "postgresql://") else {
            return pairs(in: text).pairs.filter { names.contains($0.name) }.map(\.value)
        }
        return tail(of: afterScheme(text)).drop { $0 != "?" }.dropFirst().split(separator: "&").compactMap {
            parameter in
            guard names.contains(String(parameter.prefix { $0 != "=" })) else { return nil }
            return unescaped(String(parameter.drop { $0 != "=" }.dropFirst()))
        }
    }

    static func passwords(in text: String) -> [String] {
        let rest: Letters = afterScheme(text)
        let login: Letters = endOfLogin(in: rest).map { rest[..<$0] } ?? []
        return values(of: ["password", "sslpassword"], in: text) + [
            unescaped(String(login.drop { $0 != ":" }.dropFirst()))
        ]
    }

    static func unescaped(_ text: String) -> String {
        let parts: [Substring.UTF8View] = text.utf8.split(
            separator: UInt8(ascii: "%"), omittingEmptySubsequences: false)
        let escaped: [UInt8] = parts.dropFirst().flatMap {
            (Hex.decode(Array($0.prefix(2))) ?? []) + $0.dropFirst(2)
        }
        return String(decoding: parts[0] + escaped, as: UTF8.self)
    }

    /// Catches the forms that are not taken apart, such as `a=1;Password=2`, JSON and `user:password@host`.
    private static func mayHoldPassword(_ text: String, isURL: Bool) -> Bool {
        if CredentialSigns.form(of: Array(text.utf8)) != nil { return true }
        if !isURL, text.letters.split(separator: " ").contains(where: { $0.drop { $0 != ":" }.contains("@") }) {
            return true
        }
        let packed: Letters = text.lowercased().letters.filter { !$0.isWhitespace && $0 != "\"" }
        return ["password", "passwd", "passphrase", "pwd", "secret", "token", "apikey", "accountkey", "authorization"]
            .contains { word in ["=", ":", "%3d"].contains { packed.contains(word + $0) } }
    }

    /// The parts that say whom a password is shown to: all but the name of the database.
    private static func server(of text: String) -> [Letters] {
        let parts: [Letters] = text.letters.split(separator: "://", maxSplits: 1, omittingEmptySubsequences: false)
        guard parts.count == 2 else { return text.letters.split(separator: " ").filter { !$0.starts(with: "dbname=") } }
        let parameters: [Letters] = parts[1].drop { $0 != "?" }.dropFirst().split(separator: "&")
        return [parts[0], parts[1].prefix { $0 != "/" && $0 != "?" }]
            + parameters.filter { !$0.starts(with: "dbname=") }
    }

    /// `recorded` with the passwords of `current`, if both name one server and user. No other server may see them.
    static func restoring(_ recorded: String, from current: String) -> String? {
        guard let bare = withoutPasswords(current), !recorded.isEmpty else { return nil }
        if bare == recorded { return current }
        guard server(of: bare) == server(of: recorded) else { return nil }
        guard let old = recorded.letters.split(separator: "://", maxSplits: 1).dropFirst().first else {
            // Of two equal names, the later counts.
            return recorded.letters.split(separator: " ").last { $0.starts(with: "dbname=") }.map {
                "\(current) \(String($0))"
            }
        }
        let parts: [Letters] = current.letters.split(separator: "://", maxSplits: 1)
        guard parts.count == 2, !current.letters.contains("dbname="), !old.contains("dbname=")
        else {
            return nil
        }
        let authority: Letters = parts[1][..<tail(of: parts[1]).startIndex]
        let path: Letters = old.prefix { $0 != "?" }.drop { $0 != "/" }
        let query: Letters = parts[1][authority.endIndex...].drop { $0 != "?" }
        return "\(String(parts[0]))://\(String(authority + path + query))"
    }
}

extension String {
    fileprivate var letters: ArraySlice<Character> { unicodeScalars.map(Character.init)[...] }
}

extension Character {
    /// White space, as libpq has it.
    fileprivate var isBlank: Bool { isASCII && isWhitespace }
}
