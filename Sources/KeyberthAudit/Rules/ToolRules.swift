import Keyberth

/// The rules for the files of other tools: more shapes than an app's preferences have, and their placeholders.
struct ToolRules: CredentialRules {
    /// Names for a credential that those tools use, and apps do not.
    private static let names: [String] = ["psk", "presharedkey", "pw"]
    private static let publicKeys: [String] = [
        "public", "pub", "site", "host", "signingkey", "cache", "idempotency", "gpg", "pgp", "partition",
    ]

    /// False for a format in which numbers and flags are text too.
    let hasTypes: Bool

    func reason(for value: [UInt8], key: String?, isSensitive: Bool) -> String? {
        if let shape = CredentialShapes.reason(for: value[...]) { return shape }
        let name: Bytes = Self.withoutNumber(Array((key ?? "").utf8.suffix(256))[...].lowercased)
        if name.ends(with: "auth"), CredentialShapes.isEncodedLogin(value[...]) { return "a password in base64" }
        let lastWord: Bytes = name.split { !$0.isLowercase }.last ?? []
        guard isSensitive || Self.names.contains(lastWord.text) || Self.isKey(value[...], named: name),
            !Placeholder.matches(value[...]), hasTypes || !Placeholder.isSetting(value[...], key: name)
        else { return nil }
        return PreferenceRules.namedByKey
    }

    func mayPrint(key: String) -> Bool {
        let whole: Bytes = Array(key.utf8)[...]
        // A dot joins a key to its section, and some tokens have one after their prefix.
        let steps: [Bytes] = whole.split(separator: UInt8(ascii: "."))
        let pairs: [Bytes] = zip(steps, steps.dropFirst()).map { whole[$0.startIndex..<$1.endIndex] }
        // npm leaves the scheme out of an address.
        let address: Bytes = whole.starts(with: "//") ? Array("https:\(key)".utf8)[...] : whole
        return PreferenceRules().mayPrint(key: key)
            && ([address] + steps + pairs).allSatisfy { CredentialShapes.reason(for: $0, isKey: true) == nil }
    }

    /// "Key" has many meanings, so under a name such as `STRIPE_KEY` the value must look like one too.
    private static func isKey(_ value: Bytes, named name: Bytes) -> Bool {
        name.count > 3 && name.ends(with: "key") && !publicKeys.contains(where: name.holds)
            && !value.starts(with: "pk_") && CredentialShapes.looksRandom(value)
    }

    /// A key that is repeated has a dot and its number after it.
    private static func withoutNumber(_ name: Bytes) -> Bytes {
        guard let dot = name.lastIndex(where: { !$0.isDigit }), name[dot] == UInt8(ascii: ".") else { return name }
        return name[..<dot]
    }
}
