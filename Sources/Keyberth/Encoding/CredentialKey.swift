/// Reads a key word by word, to tell whether it names a credential. It holds only the last few words, so a key of any
/// length takes time in proportion to it.
package struct CredentialKey {
    private static let endings: [[UInt8]] = [
        "token", "password", "passwd", "passphrase", "passcode", "secret", "credential", "apikey", "privatekey",
        "secretkey", "accesskey", "signingkey", "encryptionkey", "masterkey", "sessionkey", "authkey", "sessionid",
        "authorization", "cookie", "jwt", "bearer",
    ].flatMap { (word: String) in [Array(word.utf8), Array("\(word)s".utf8)] }
    /// Tokens that mark a position or a style, and open nothing.
    private static let harmless: [[UInt8]] = [
        "pagetoken", "paginationtoken", "continuationtoken", "synctoken", "changetoken", "designtoken", "colortoken",
    ].map { (word: String) in Array(word.utf8) }
    /// Words after a credential's name that only say which one it is, or in what form.
    private static let neutral: Set<String> = [
        "value", "string", "str", "data", "key", "text", "v", "old", "new", "backup", "prod", "production", "dev",
        "staging", "cache", "header", "pem", "base",
    ]
    /// Words for what is said about a credential.
    private static let descriptive: Set<String> = [
        "count", "type", "kind", "url", "uri", "endpoint", "expiry", "expires", "expiration", "at", "in", "date",
        "time", "length", "hint", "label", "placeholder", "name", "username", "user", "login", "account", "email", "id",
        "policy", "path", "file", "format", "prompt", "title", "scope", "scopes", "issuer", "host", "server", "domain",
        "provider", "enabled", "required", "description", "version", "status", "mode", "method", "strength",
    ]
    /// A credential's name has up to three words, and up to three neutral ones may follow it.
    private static let keptWords: Int = 6
    private static let shortestEnding: Int = 3

    private var isSensitive: Bool
    /// The letters of the phrase so far, in lower case.
    private var letters: [UInt8] = []
    private var words: [Range<Int>] = []
    private var wordStart: Int = 0

    /// Whether the values under `key` are credentials. `inherited` says so of the dictionary that holds it.
    ///
    /// Words are those of `camelCase`, `snake_case` or `kebab-case`. A phrase ends at `.:/@` and at the word "for".
    package static func isSensitive(_ key: String, inherited: Bool) -> Bool {
        var reader: CredentialKey = CredentialKey(isSensitive: inherited)
        var wasLowercase: Bool = false
        for scalar in key.unicodeScalars {
            switch scalar.value {
            case 0x61...0x7A: reader.letters.append(UInt8(scalar.value))
            case 0x41...0x5A:
                if wasLowercase { reader.endWord() }
                reader.letters.append(UInt8(scalar.value) | 0x20)
            case 0x2E, 0x2F, 0x3A, 0x40:
                reader.endWord()
                reader.endPhrase()
            // No listed word has such a letter, so any other byte can stand for it.
            case 0x80... where scalar.properties.isAlphabetic: reader.letters.append(UInt8(ascii: "?"))
            default: reader.endWord()
            }
            wasLowercase = scalar.isASCII ? scalar.value >= 0x61 && scalar.value <= 0x7A : scalar.properties.isLowercase
        }
        reader.endWord()
        reader.endPhrase()
        return reader.isSensitive
    }

    private mutating func endWord() {
        let word: Range<Int> = wordStart..<letters.count
        guard !word.isEmpty else { return }
        wordStart = letters.count
        if word.count == 3, text(of: word) == "for" { return endPhrase() }
        if words.count == Self.keptWords { words.removeFirst() }
        words.append(word)
    }

    private mutating func endPhrase() {
        if let last = words.last {
            if last.upperBound >= Self.shortestEnding, namesCredential {
                isSensitive = true
            } else if isSensitive, Self.descriptive.contains(text(of: last)) {
                isSensitive = false
            }
        }
        letters.removeAll(keepingCapacity: true)
        words.removeAll(keepingCapacity: true)
        wordStart = 0
    }

    private var namesCredential: Bool {
        for index in words.indices.reversed().prefix(4) {
            let name: Range<Int> = words[max(0, index - 2)].lowerBound..<words[index].upperBound
            if ends(name, withAnyOf: Self.endings) { return !ends(name, withAnyOf: Self.harmless) }
            let last: String = text(of: words[index])
            if last == "pwd" || last == "pass" { return true }
            guard Self.neutral.contains(last) else { return false }
        }
        return false
    }

    private func ends(_ name: Range<Int>, withAnyOf endings: [[UInt8]]) -> Bool {
        let last: UInt8 = letters[name.upperBound - 1]
        return endings.contains { ending in
            ending[ending.count - 1] == last && ending.count <= name.count
                && letters[name.upperBound - ending.count..<name.upperBound].elementsEqual(ending)
        }
    }

    private func text(of word: Range<Int>) -> String { String(decoding: letters[word], as: UTF8.self) }
}
