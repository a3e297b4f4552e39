import Keyberth

/// What stands in a credential's place and is none.
enum Placeholder {
    /// Compared by their letters alone.
    private static let words: Set<String> = [
        "changeme", "changethis", "changeit", "replaceme", "placeholder", "redacted", "todo", "tbd", "fixme", "unset",
        "undefined", "notset", "example", "dummy", "xoauthbasic",
    ]
    private static let brackets: KeyValuePairs<String, String> = [
        "$(": ")", "{{": "}}", "${{": "}}", "<": ">", "%(": ")s", "`": "`", "#{": "}",
    ]
    private static let settings: Set<String> = [
        "0", "1", "-1", "on", "off", "enabled", "disabled", "required", "optional", "auto", "default", "ask", "prompt",
        "always", "never", "include", "omit", "same-origin", "basic", "bearer",
    ]
    private static let folders: [String] = [
        "~/", "./", "../", "$HOME/", "${HOME}/", "file:", "/etc/", "/home/", "/root/", "/usr/", "/var/", "/run/",
        "/opt/", "/srv/", "/tmp/", "/mnt/", "/app/", "/path/",
    ]
    /// Keys of git and systemd whose value says where a credential is.
    private static let referringKeys: [String] = ["askpass", "user.signingkey", "loadcredential", "importcredential"]
    private static let longest: Int = 256

    /// Whether it is empty, refers to a value that is kept elsewhere, or asks to be filled in.
    static func matches(_ value: Bytes) -> Bool {
        guard value.count <= longest else { return false }
        if value.starts(withAnyOf: ["Bearer ", "Basic "]) { return matches(value.drop { !$0.isBlank }.trimmed) }
        return CredentialSigns.isPlaceholder(Array(value)) || isReference(value) || isInstruction(value.lowercased)
    }

    /// Whether it is a flag, a count or a path, in a format that has only text. `key` is in lower case.
    static func isSetting(_ value: Bytes, key: Bytes) -> Bool {
        guard value.count <= longest else { return false }
        if settings.contains(value.lowercased.text) || value.starts(withAnyOf: folders) { return true }
        if key.ends(withAnyOf: referringKeys) { return true }
        if ["pwd", "oldpwd"].contains(key.text), value.starts(with: "/") { return true }
        if value.ends(withAnyOf: [".json", ".pem", ".key", ".p12", ".txt"]) { return true }
        guard value.allSatisfy(\.isDigit) else { return false }
        return key.ends(with: "tokens") || (value.count < 6 && !["pass", "pwd", "secret"].contains(where: key.holds))
    }

    private static func isReference(_ value: Bytes) -> Bool {
        if brackets.contains(where: { value.starts(with: $0.key) && value.ends(with: $0.value) }) {
            // An XML document is not a word in angle brackets.
            return !value.holds("</")
        }
        if value.starts(with: "${"), value.ends(with: "}") {
            // What follows ":-" is used when the variable is not set.
            return value.range(of: ":-").map { matches(value[$0.upperBound...].dropLast()) } ?? true
        }
        if value.starts(with: "op://") { return true }
        let isWindows: Bool = value.count > 2 && value.starts(with: "%") && value.ends(with: "%")
        let name: Bytes = value.dropFirst().dropLast(isWindows ? 1 : 0)
        return (isWindows || value.starts(with: "$")) && name.first?.isUppercase == true
            && name.allSatisfy { $0.isUppercase || $0.isDigit || $0 == UInt8(ascii: "_") }
    }

    private static func isInstruction(_ value: Bytes) -> Bool {
        if value.allSatisfy({ $0.isOne(of: "x*.-_") }) || value.holds("xxxxxxxx") || value.ends(with: "...") {
            return true
        }
        guard value.allSatisfy({ $0.isLowercase || $0.isOne(of: "-_ ") }) else { return false }
        let parts: [String] = value.split { !$0.isLowercase }.map(\.text)
        return words.contains(parts.joined()) || (parts.count > 1 && (parts.contains("your") || parts.last == "here"))
    }
}
