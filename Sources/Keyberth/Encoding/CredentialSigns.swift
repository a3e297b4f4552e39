/// What makes a value look like a credential.
package enum CredentialSigns {
    package static let prefixes: [String] = [
        "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk_live_", "rk_live_",
        "ya29.", "AGE-SECRET-KEY-", "Bearer ",
    ]

    /// Whether a value under a sensitive key only says that there is none.
    package static func isPlaceholder(_ bytes: [UInt8]) -> Bool {
        bytes.count <= 5
            && ["", "true", "false", "yes", "no", "null", "nil", "none"]
                .contains(String(decoding: bytes, as: UTF8.self).lowercased())
    }

    /// What the value is by its own form, whatever its key.
    static func form(of bytes: [UInt8]) -> String? {
        if holdsPrivateKey(bytes) { return "a private key" }
        if holdsJWT(bytes) { return "a JSON Web Token" }
        for prefix in prefixes where bytes.count > 16 && bytes.starts(with: prefix.utf8) {
            if bytes.dropFirst(prefix.utf8.count).prefix(while: isTokenByte).count >= 16 { return "an access token" }
        }
        if let start = bytes.prefix(32).end(of: "://") {
            let authority: ArraySlice<UInt8> = bytes[start...].prefix { $0 > 0x20 && !"/?#".utf8.contains($0) }
            if let at = authority.lastIndex(of: UInt8(ascii: "@")),
                authority[..<at].dropLast().contains(UInt8(ascii: ":"))
            {
                return "a URL with a password"
            }
        }
        return nil
    }

    package static func holdsPrivateKey(_ bytes: [UInt8]) -> Bool {
        bytes[...].end(of: "-----BEGIN ").flatMap { bytes[$0...].end(of: "PRIVATE KEY") } != nil
    }

    package static func holdsJWT(_ bytes: [UInt8]) -> Bool {
        var start: Int = 0
        for end in 0...bytes.count where end == bytes.count || !isTokenByte(bytes[end]) {
            if end - start >= 20, isJWT(bytes[start..<end]) { return true }
            start = end + 1
        }
        return false
    }

    /// The header of every JWT is a JSON object, whose base64 starts with `eyJ`.
    private static func isJWT(_ word: ArraySlice<UInt8>) -> Bool {
        word.starts(with: "eyJ".utf8) && word.count { $0 == UInt8(ascii: ".") } >= 2
    }

    package static func isTokenByte(_ byte: UInt8) -> Bool {
        switch byte {
        case 0x30...0x39, 0x41...0x5A, 0x61...0x7A, UInt8(ascii: "-"), UInt8(ascii: "_"), UInt8(ascii: "."): true
        default: false
        }
    }
}
