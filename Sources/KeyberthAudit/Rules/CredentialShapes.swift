import FoundationEssentials
import Keyberth

/// The shapes that make a value a credential under any key. Each is found anywhere in the value, in linear time.
enum CredentialShapes {
    private static let prefixes: [String] = [
        "npm_", "pypi-", "sk-", "sk_test_", "whsec_", "xoxa-", "xapp-", "AIza", "hf_", "hvs.", "dop_v1_", "dckr_pat_",
        "shpat_", "glrt-", "gldt-", "SG.", "GOCSPX-",
    ]
    private static let webhooks: [String] = ["hooks.slack.com/services/", "discord.com/api/webhooks/"]
    /// What connection strings call a credential, beside the usual names.
    private static let parameters: [String] = ["accountkey", "sharedaccesssignature", "sig"]

    /// A key such as `auth-token:ada`, with no blank, only looks like a header, unless its last part is random.
    static func reason(for value: Bytes, isKey: Bool = false) -> String? {
        let bytes: [UInt8] = Array(value)
        // The second is the base64 of "-----BEGIN", as Kubernetes has it.
        if CredentialSigns.holdsPrivateKey(bytes)
            || (value.starts(with: "LS0tLS1CRUdJTi") && base64(value).map(CredentialSigns.holdsPrivateKey) == true)
        {
            return "a private key"
        }
        if CredentialSigns.holdsJWT(bytes) { return "a JSON Web Token" }
        if let reason = addressReason(value) { return reason }
        if holdsHeader(value, isKey: isKey) { return "a header with a credential" }
        if holdsToken(value) { return "an access token" }
        return holdsParameter(value) || isDriverAddress(value) ? "a connection string with a password" : nil
    }

    /// Whether it is `user:password` in base64, as Docker and npm keep a login.
    static func isEncodedLogin(_ value: Bytes) -> Bool {
        guard let login = base64(value), login.allSatisfy({ $0 >= 0x09 }),
            String(validating: login, as: UTF8.self) != nil,
            let colon = login[...].index(of: ":")
        else { return false }
        return colon + 1 < login.count
    }

    /// Whether it looks made by a machine: long, with no blanks, and with both letters and digits.
    static func looksRandom(_ value: Bytes) -> Bool {
        value.count >= 20 && value.allSatisfy { $0.isLetterOrDigit || $0.isOne(of: "+/=_-.:") }
            && value.split(whereSeparator: { !$0.isLetterOrDigit && !$0.isOne(of: "+/") }).contains { run in
                let kinds: [Bool] = [\UInt8.isDigit, \.isUppercase, \.isLowercase].map { kind in
                    run.contains { $0[keyPath: kind] }
                }
                return run.count >= 12 && kinds.count(where: \.self) >= 2
            }
    }

    private static func base64(_ value: Bytes) -> [UInt8]? {
        let padding: [UInt8] = Array(repeating: UInt8(ascii: "="), count: (4 - value.count % 4) % 4)
        return Data(base64Encoded: Data(value + padding)).map(Array.init)
    }

    private static func addressReason(_ value: Bytes) -> String? {
        var separator: Range<Int>? = value.range(of: "://")
        while let start = separator?.upperBound {
            separator = value[start...].range(of: "://")
            let rest: Bytes = value[start..<(separator?.lowerBound ?? value.endIndex)]
            let address: Address = Address(rest)
            if address.hasPassword { return "a URL with a password" }
            let isWebhook: Bool =
                rest.starts(withAnyOf: webhooks)
                && rest.split(separator: UInt8(ascii: "/")).last.map { looksRandom($0) && !Placeholder.matches($0) }
                    == true
            if address.hasTokenAsUser || isWebhook { return "a URL with a token" }
        }
        return nil
    }

    private static func holdsToken(_ value: Bytes) -> Bool {
        if value.starts(with: "Bearer "), case let token = value.dropFirst(7).prefix(while: CredentialSigns.isTokenByte)
        {
            if token.count >= 16, !Placeholder.matches(token) { return true }
        }
        return value.split(whereSeparator: { !CredentialSigns.isTokenByte($0) }).contains { word in
            guard word.count >= 20 else { return false }
            let isKnown: Bool = CredentialSigns.prefixes.contains {
                word.starts(with: $0) && word.count >= $0.count + 16
            }
            return (isKnown || (word.starts(withAnyOf: prefixes) && looksRandom(word))) && !Placeholder.matches(word)
        }
    }

    /// `Authorization: Basic …` or `PRIVATE-TOKEN: …`, as in git's `extraheader`.
    private static func holdsHeader(_ value: Bytes, isKey: Bool) -> Bool {
        if value.prefix(6).lowercased.starts(with: "basic "), isEncodedLogin(value.dropFirst(6)) { return true }
        return holds(":", in: value) { name, rest in
            let isStandard: Bool = name.ends(with: "authorization")
            guard isStandard || name.ends(withAnyOf: ["-token", "-api-key"]) else { return false }
            var token: Bytes = rest.prefix { !$0.isOne(of: "\"'\r\n") }.trimmed
            if isStandard, token.lowercased.starts(withAnyOf: ["basic ", "bearer ", "token "]) {
                token = token.drop { !$0.isBlank }.trimmed
            }
            let word: Bytes = token.prefix { !$0.isBlank }
            let mayBeName: Bool = isKey && !rest.contains(where: \.isBlank)
            return word.count >= 4 && !word.starts(with: "$") && !Placeholder.matches(token)
                && !Placeholder.isSetting(word, key: [])
                && (mayBeName || word.count < token.count ? looksRandom(word) : true)
        }
    }

    /// `Password=…;` as ODBC has it, `password=…` as libpq, JDBC and a query have it, or a variable that is set.
    private static func holdsParameter(_ value: Bytes) -> Bool {
        holds("=", in: value) { name, rest in
            guard parameters.contains(name.text) || CredentialKey.isSensitive(name.text, inherited: false) else {
                return false
            }
            let given: Bytes =
                QuotedText(at: rest)?.value[...] ?? rest.prefix { !$0.isBlank && !$0.isOne(of: ";&\"'") }
            // These open a reference that a blank has cut short.
            return !given.starts(withAnyOf: ["$(", "${{", "{{", "<", "`", "%s", "="]) && !Placeholder.matches(given)
                && !Placeholder.isSetting(given, key: name)
        }
    }

    /// Tries `test` on each `sign`, with the name before it in lower case and the start of what follows.
    private static func holds(_ sign: Unicode.Scalar, in value: Bytes, test: (Bytes, Bytes) -> Bool) -> Bool {
        var start: Int = value.startIndex
        for index in value.indices where !value[index].isLetterOrDigit && !value[index].isOne(of: "_-") {
            defer { start = index + 1 }
            // A longer name is base64 before its padding.
            guard (3...40).contains(index - start) else { continue }
            let isSpaced: Bool = value[index] == UInt8(ascii: " ")
            var rest: Bytes = value[index...].dropFirst(isSpaced ? 1 : 0).prefix(300)
            guard rest.popFirst() == UInt8(ascii: sign) else { continue }
            if test(value[start..<index].lowercased, isSpaced ? rest.trimmed : rest) { return true }
        }
        return false
    }

    /// `user:password@tcp(host)/db` for MySQL in Go, and `jdbc:oracle:thin:user/password@host`.
    private static func isDriverAddress(_ value: Bytes) -> Bool {
        let isOracle: Bool = value.starts(with: "jdbc:oracle:")
        guard let at = isOracle ? value.range(of: "@") : value.range(of: "@tcp(") ?? value.range(of: "@unix("),
            let separator = value[..<at.lowerBound].index(of: isOracle ? "/" : ":")
        else { return false }
        return !Placeholder.matches(value[(separator + 1)..<at.lowerBound])
    }
}
