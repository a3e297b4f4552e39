/// What opening a store may take, and must therefore not be moved into it.
struct StoreNeeds: Sendable {
    var files: [String] = []
    /// Settings that may be or hold a password.
    var settings: [Secret] = []
    /// With the keys, as their files spell them.
    var passwords: [Secret] = []

    /// Whether `value` is one of the settings, or holds a password as a word of its own or in a URL.
    func isMet(by value: Secret) -> Bool {
        if settings.contains(value) { return true }
        guard !passwords.isEmpty, let text = value.revealText() else { return false }
        let inURL: [String] = ConnectionString.passwords(in: text)
        let forms: [[UInt8]] = [text, ConnectionString.unescaped(text)].map { Array($0.utf8) }
        return passwords.compactMap { $0.revealText() }.contains { password in
            !password.isEmpty && (inURL.contains(password) || forms.contains { Self.holds($0, Array(password.utf8)) })
        }
    }

    private static func holds(_ text: [UInt8], _ word: [UInt8]) -> Bool {
        func isBreak(at index: Int) -> Bool {
            !text.indices.contains(index) || " \t\n\"'=:;,&@".utf8.contains(text[index])
        }

        return text.indices.contains { start in
            isBreak(at: start - 1) && text[start...].starts(with: word) && isBreak(at: start + word.count)
        }
    }
}
